#include "record/windows/run/failure.h"

#include <string.h>

enum { MOST_TEXT_UNITS = 4096 };

static HANDLE unstarted;

static void put(const char *text) {
    static wchar_t wide[MOST_TEXT_UNITS];
    HANDLE errors = GetStdHandle(STD_ERROR_HANDLE);
    DWORD unused;
    int length = MultiByteToWideChar(CP_UTF8, 0, text, (int)strlen(text), wide, MOST_TEXT_UNITS);
    if (!GetConsoleMode(errors, &unused) ||
        !WriteConsoleW(errors, wide, (DWORD)length, &unused, NULL))
        WriteFile(errors, text, (DWORD)strlen(text), &unused, NULL);
}

void say(const char *label, const char *subject, const char *text) {
    const char *const parts[] = {label, ": ",  subject ? subject : "", subject ? ": " : "",
                                 text,  "\r\n"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        put(parts[i]);
}

const char *system_error_text(DWORD error) {
    static char text[1024];
    wchar_t wide[sizeof text / 3];
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL,
                                  error, 0, wide, sizeof text / 3, NULL);
    while (length && (wide[length - 1] <= L' ' || wide[length - 1] == L'.'))
        length--;
    win32_to_utf8(wide, (ptrdiff_t)length, text, sizeof text);
    return length ? text : "the system refuses";
}

void failure_ends_process(HANDLE process) {
    unstarted = process;
}

_Noreturn void fail(int status, const char *subject, const char *cause, const char *hint) {
    say("error", subject, cause);
    say("hint", NULL, hint);
    if (unstarted)
        TerminateProcess(unstarted, (UINT)status);
    ExitProcess((UINT)status);
}
