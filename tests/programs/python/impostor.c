// Exports what tells CPython's version, with nothing but rubbish behind it.
#include <stdlib.h>
#include <string.h>

#ifndef VERSION
#define VERSION 0x030b00f0
#endif

const unsigned long Py_Version = VERSION;
char _PyRuntime[4096];

void *_PyEval_EvalFrameDefault(void) {
    void *volatile block = malloc(700001);
    return block;
}

int main(void) {
    memset(_PyRuntime + 40, 0x11, 8); // The list of interpreters, in 3.11.
    void *(*volatile evaluate)(void) = _PyEval_EvalFrameDefault;
    return !evaluate();
}
