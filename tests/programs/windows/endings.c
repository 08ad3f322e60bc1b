// Makes a last block and then ends in one of many ways; or shows what it was given.
#include "../api.h"

#include <wchar.h>
#include <windows.h>

FRAME static void last_block(void) {
    keep(malloc(2001));
}

static void returns(void) {
    last_block();
}

static void exit_process(void) {
    last_block();
    ExitProcess(7);
}

static void terminated(void) {
    last_block();
    TerminateProcess(GetCurrentProcess(), 9);
}

static void crashes(void) {
    last_block();
    *(volatile int *)keep(NULL) = 1;
}

static LONG WINAPI own_filter(EXCEPTION_POINTERS *exception) {
    say("filtered");
    return EXCEPTION_EXECUTE_HANDLER;
}

static void crashes_with_a_filter(void) {
    SetUnhandledExceptionFilter(own_filter);
    crashes();
}

static volatile LONG busy_threads;

// A thread that the exit ends must hold no lock: Wine's own clean-up would wait for malloc's.
static void *allocate_forever(void *heap) {
    HeapFree(heap, 0, HeapAlloc(heap, 0, 8));
    InterlockedIncrement(&busy_threads);
    for (;;)
        HeapFree(heap, 0, HeapAlloc(heap, 0, 8));
}

static void exit_under_load(void) {
    for (int i = 0; i < 3; i++)
        start_thread(allocate_forever, (uintptr_t)HeapCreate(HEAP_NO_SERIALIZE, 0, 0));
    while (busy_threads < 3)
        SwitchToThread();
    exit_process();
}

static void echo(void) {
    int count;
    wchar_t **words = CommandLineToArgvW(GetCommandLineW(), &count);
    for (int i = 2; i < count; i++) {
        char word[256];
        WideCharToMultiByte(CP_UTF8, 0, words[i], -1, word, sizeof word, NULL, NULL);
        say("[%s]", word);
    }
    for (char letter; read(STDIN_FILENO, &letter, 1) == 1;)
        CHECK(write(STDERR_FILENO, &letter, 1) == 1);
    exit(42);
}

int main(int argc, char **argv) {
#ifdef USES_API
    start_if_asked();
#endif
    SCENARIO(returns)
    SCENARIO(exit_process)
    SCENARIO(terminated)
    SCENARIO(crashes)
    SCENARIO(crashes_with_a_filter)
    SCENARIO(exit_under_load)
    SCENARIO(echo)
    return NO_SUCH_SCENARIO;
}
