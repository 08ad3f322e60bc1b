// Allocates under a function with 4 MiB of unwind rules, all of which an unwinder has to read.
#include <stdlib.h>

void *volatile kept;

int main(void) {
    __asm__ volatile(".rept 1 << 19\n.cfi_escape 0, 0, 0, 0, 0, 0, 0, 0\n.endr");
    kept = malloc(1);
    return 0;
}
