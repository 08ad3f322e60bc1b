// Operators that cut their blocks from one of malloc's, which they did not ask for themselves.
#include "../common.h"

static char *next;

FRAME void *operator new(size_t size) {
    next += size;
    return next - size;
}

FRAME void operator delete(void *block) noexcept {
    *(char *)block = 0;
}

FRAME void carves() {
    char *chunk = next = (char *)malloc(4096);
    void *first = announce(operator new(32), 32), *second = announce(operator new(48), 48);
    operator delete(first);
    operator delete(second);
    free(chunk);
}

int main(int argc, char **argv) {
    SCENARIO(carves)
    return NO_SUCH_SCENARIO;
}
