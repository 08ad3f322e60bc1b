// Runs the rest of its command line, and exits with that program's code.
#include <wchar.h>
#include <windows.h>

int main(void) {
    STARTUPINFOW startup;
    PROCESS_INFORMATION made;
    DWORD code = 98;
    wchar_t *line = GetCommandLineW();
    wchar_t *rest = wcschr(*line == L'"' ? wcschr(line + 1, L'"') : line, L' ') + 1;
    GetStartupInfoW(&startup);
    if (CreateProcessW(NULL, rest, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &made)) {
        WaitForSingleObject(made.hProcess, INFINITE);
        GetExitCodeProcess(made.hProcess, &code);
    }
    return (int)code;
}
