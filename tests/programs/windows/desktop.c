// Starts the rest of its command line as Explorer does, alone in a new console, and then acts as
// the user. Each line of its input is one of these, and gets one line in reply.
//
//   screen      The console's text, with a tab at the end of each row.
//   interrupt   Presses Ctrl-C.
//   enter       Presses Enter.
//   wait        The program's exit code, once it has one.
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <windows.h>

static HANDLE open_console(const char *name) {
    return CreateFileA(name, GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
                       OPEN_EXISTING, 0, NULL);
}

static void print_screen(void) {
    HANDLE screen = open_console("CONOUT$");
    CONSOLE_SCREEN_BUFFER_INFO about = {0};
    GetConsoleScreenBufferInfo(screen, &about);
    for (SHORT row = 0; row <= about.dwCursorPosition.Y; row++) {
        wchar_t wide[256] = {0};
        char text[1024];
        DWORD count;
        ReadConsoleOutputCharacterW(screen, wide, min(about.dwSize.X, 255), (COORD){0, row},
                                    &count);
        WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, sizeof text, NULL, NULL);
        printf("%s\t", text);
    }
    CloseHandle(screen);
}

static void press_enter(void) {
    HANDLE keyboard = open_console("CONIN$");
    INPUT_RECORD key = {.EventType = KEY_EVENT,
                        .Event.KeyEvent = {.bKeyDown = TRUE,
                                           .wRepeatCount = 1,
                                           .wVirtualKeyCode = VK_RETURN,
                                           .uChar.UnicodeChar = '\r'}};
    WriteConsoleInputW(keyboard, &key, 1, &(DWORD){0});
    CloseHandle(keyboard);
}

static BOOL WINAPI ignore_event(DWORD event) {
    return TRUE;
}

int main(void) {
    STARTUPINFOW startup = {.cb = sizeof startup};
    PROCESS_INFORMATION made;
    wchar_t *line = GetCommandLineW();
    wchar_t *rest = wcschr(*line == L'"' ? wcschr(line + 1, L'"') : line, L' ') + 1;
    // The program ends when this does.
    HANDLE job = CreateJobObjectW(NULL, NULL);
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    if (!CreateProcessW(NULL, rest, NULL, NULL, FALSE, CREATE_NO_WINDOW, NULL, NULL, &startup,
                        &made))
        return 98;
    AssignProcessToJobObject(job, made.hProcess);
    for (char command[32]; fgets(command, sizeof command, stdin); fflush(stdout)) {
        if (strcmp(command, "wait\n") == 0) {
            DWORD code;
            WaitForSingleObject(made.hProcess, INFINITE);
            GetExitCodeProcess(made.hProcess, &code);
            printf("%lu\n", code);
            continue;
        }
        // While this shares the console, the program is not alone in it. So the test asks only once
        // the program has shown in some other way that it has started.
        FreeConsole();
        AttachConsole(made.dwProcessId);
        SetConsoleCtrlHandler(ignore_event, TRUE);
        if (strcmp(command, "screen\n") == 0)
            print_screen();
        else if (strcmp(command, "enter\n") == 0)
            press_enter();
        else
            GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0);
        puts("");
    }
    return 0;
}
