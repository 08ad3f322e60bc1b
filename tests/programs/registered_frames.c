// Threads that run generated code and tell libgcc of its frames, as a JIT compiler does.
#include "common.h"

#include <sys/mman.h>

enum { PAGE_BYTES = 4096 };

FRAME static void allocate_once(void) {
    free(keep(malloc(300)));
    keep(NULL);
}

const void *_Unwind_Find_FDE(void *address, void *bases);
void __register_frame(void *frames);
void __deregister_frame(void *frames);

static void *register_code_and_unwind(void *unused) {
    static const unsigned char code[] = {0x50, 0xff, 0xd7, 0x58, 0xc3};
    // A CIE, an FDE for the code with its address still to be filled in, and the end.
    unsigned char frames[56]
        __attribute__((aligned(8))) = {20, 0,  0,    0, 0,         0,         0,
                                       0,  1,  0,    1, 0x78,      16,        0x0c,
                                       7,  16, 0x90, 1, [24] = 20, [28] = 28, [40] = sizeof code};
    void *page = mmap(NULL, PAGE_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memcpy(page, code, sizeof code), PAGE_BYTES, PROT_READ | PROT_EXEC) == 0);
    memcpy(frames + 32, &page, sizeof page);
    for (int round = 0; round < 200; round++) {
        __register_frame(frames);
        // libgcc sorts the new frames in a block that it allocates under its lock.
        void *bases[3];
        CHECK(_Unwind_Find_FDE((char *)page + 1, bases) == frames + 24);
        ((void (*)(void (*)(void)))page)(allocate_once);
        __deregister_frame(frames);
    }
    return NULL;
}

int main(void) {
    run_threads(register_code_and_unwind, 3);
}
