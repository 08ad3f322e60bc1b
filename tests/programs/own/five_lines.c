// One function that allocates on five lines, and keeps only the last block.
#include <stdlib.h>

void *volatile kept;

int main(void) {
    kept = malloc(11 << 20); // first
    kept = malloc(10 << 20); // second
    kept = malloc(10 << 20); // third
    kept = malloc(10 << 20); // fourth
    kept = malloc(10 << 20); // fifth
    return 0;
}
