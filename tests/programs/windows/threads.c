// Threads that free each other's blocks. Says the count and bytes of all, then of those still live.
#include "../api.h"

#include <stdatomic.h>
#include <windows.h>

enum { SLOTS = 64 };

static atomic_size_t made_count, made_bytes, live_count, live_bytes;
static size_t *_Atomic slots[SLOTS];
static int steps;

static void count_death(const size_t *block) {
    if (block)
        live_count--, live_bytes -= *block;
}

FRAME static size_t *counted_realloc(size_t *block, size_t size) {
    count_death(block);
    block = realloc(block, size);
    *block = size;
    made_count++, live_count++;
    made_bytes += size, live_bytes += size;
    return block;
}

static DWORD WINAPI move_blocks(void *seed) {
    uint64_t random = (uintptr_t)seed;
    for (int step = 0; step < steps; step++) {
        size_t *block = counted_realloc(counted_realloc(NULL, 24), 8 + next_random(&random) % 400);
        block = atomic_exchange(&slots[next_random(&random) % SLOTS], block);
        count_death(block);
        free(block);
    }
    return 0;
}

static DWORD WINAPI be_named(void *unused) {
    HRESULT(WINAPI * describe)
    (HANDLE, const wchar_t *) =
        (void *)GetProcAddress(GetModuleHandleA("kernelbase.dll"), "SetThreadDescription");
    keep(malloc(1));
    describe(GetCurrentThread(), L"caf\u00e9");
    keep(malloc(9000));
    ExitThread(0);
}

static void run_together(LPTHREAD_START_ROUTINE function, DWORD count) {
    HANDLE threads[MAXIMUM_WAIT_OBJECTS];
    for (uintptr_t i = 0; i < count; i++)
        threads[i] = CreateThread(NULL, 0, function, (void *)i, 0, NULL);
    WaitForMultipleObjects(count, threads, TRUE, INFINITE);
    while (count)
        CloseHandle(threads[--count]);
}

// ROUNDS THREADS STEPS
int main(int argc, char **argv) {
#ifdef USES_API
    start_if_asked();
#endif
    steps = atoi(argv[3]);
    for (int round = 0; round < atoi(argv[1]); round++)
        run_together(move_blocks, (DWORD)atoi(argv[2]));
    run_together(be_named, 1);
    say("%zu %zu %zu %zu", made_count, made_bytes, live_count, live_bytes);
    return 0;
}
