// Allocates from stacks of many shapes, and says for each block what the system's own walk sees.
#include "../frame_shapes.h"

#include <setjmp.h>
#include <windows.h>

enum { MOST_FRAMES = 400 };

// A line is "ADDRESS FRAME...", without this function's own frame.
FRAME static void leaf(void) {
    void *frames[MOST_FRAMES];
    printf("%p", keep(malloc(1001)));
    int count = RtlCaptureStackBackTrace(1, MOST_FRAMES, frames, NULL);
    // Wine goes on past the 0 that ends a stack.
    for (int i = 0; i < count && frames[i]; i++) {
        void *module;
        RtlPcToFileHeader(frames[i], &module);
        printf(" %llx", (unsigned long long)((char *)frames[i] - (char *)module));
    }
    printf("\n");
}

FRAME static void using_every_register(int depth) {
    size_t a = opaque(1), b = opaque(2), c = opaque(3), d = opaque(4), e = opaque(5), f = opaque(6);
    size_t g = opaque(7), h = opaque(8);
    double kept = (double)opaque(9);
    descend(depth);
    opaque(a), opaque(b), opaque(c), opaque(d), opaque(e), opaque(f), opaque(g), opaque(h);
    opaque((size_t)kept);
}

FRAME static void descend(int depth) {
    static void (*const shapes[])(int) = {plain,     twin_of_plain,        sized_at_run_time,
                                          realigned, using_every_register, large};
    for (int branch = 0; depth > 0 && branch < 2; branch++)
        shapes[next_random(&path_random) % COUNT_OF(shapes)](depth - 1);
    if (next_random(&path_random) % 3 == 0)
        leaf();
    keep(NULL);
}

static DWORD WINAPI walk_shapes(void *depth) {
    descend((int)(uintptr_t)depth);
    return 0;
}

static int compare(const void *left, const void *right) {
    leaf();
    return *(const int *)left - *(const int *)right;
}

static jmp_buf escape;

FRAME static void dive(int depth) {
    if (depth)
        dive(depth - 1);
    leaf();
    if (opaque(1))
        longjmp(escape, 1);
}

static void *scheduler;

static void WINAPI run_fiber(void *depth) {
    for (;;) {
        walk_shapes(depth);
        SwitchToFiber(scheduler);
    }
}

static void fibers(void) {
    void *made[] = {CreateFiber(1 << 20, run_fiber, (void *)3),
                    CreateFiber(1 << 20, run_fiber, (void *)4)};
    scheduler = ConvertThreadToFiber(NULL);
    for (int turn = 0; turn < 6; turn++) {
        SwitchToFiber(made[turn % 2]);
        leaf();
    }
}

static LONG WINAPI on_exception(EXCEPTION_POINTERS *exception) {
    leaf();
    return EXCEPTION_CONTINUE_EXECUTION;
}

int main(void) {
    int numbers[] = {5, 3, 9, 1, 7, 2, 8};
    walk_shapes((void *)10);
    WaitForSingleObject(CreateThread(NULL, 2 << 20, walk_shapes, (void *)6, 0, NULL), INFINITE);
    qsort(numbers, COUNT_OF(numbers), sizeof *numbers, compare);
    for (volatile int depth = 200; depth > 0; depth -= 50)
        if (!setjmp(escape))
            dive(depth);
    AddVectoredExceptionHandler(1, on_exception);
    RaiseException(0xe0000001, 0, 0, NULL);
    fibers();
    return 0;
}
