#include "record/control_client.h"

#include "base/os/clock.h"
#include "base/os/windows/win32.h"
#include "wire/windows/control_pipe.h"

// The pipe has one instance, which is busy while another client is served.
static HANDLE open_pipe(uint32_t pid, uint64_t deadline_ns) {
    wchar_t name[CONTROL_PIPE_NAME_UNITS];
    control_pipe_name(pid, name);
    for (;; Sleep(10)) {
        // Whoever has taken that name must not be able to act as this user.
        HANDLE pipe =
            CreateFileW(name, GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING,
                        FILE_FLAG_OVERLAPPED | SECURITY_SQOS_PRESENT | SECURITY_ANONYMOUS, NULL);
        if (pipe != INVALID_HANDLE_VALUE || GetLastError() != ERROR_PIPE_BUSY ||
            clock_ns(CLOCK_MONOTONIC) > deadline_ns)
            return pipe;
    }
}

enum control_outcome control_ask(const struct control_question *question, char *reply,
                                 size_t capacity) {
    uint64_t deadline_ns =
        clock_ns(CLOCK_MONOTONIC) + (uint64_t)question->timeout_seconds * NS_PER_SECOND;
    CLEANUP(win32_handle_cleanup) HANDLE pipe = open_pipe(question->pid, deadline_ns);
    if (pipe == INVALID_HANDLE_VALUE)
        return GetLastError() == ERROR_ACCESS_DENIED ? CONTROL_IS_OTHER_USERS
               : GetLastError() == ERROR_PIPE_BUSY   ? CONTROL_IS_SILENT
                                                     : CONTROL_IS_NOT_RECORDED;
    CLEANUP(win32_handle_cleanup) HANDLE answered = CreateEventW(NULL, TRUE, FALSE, NULL);
    OVERLAPPED exchange = {.hEvent = answered};
    DWORD size_bytes = 0;
    if (!SetNamedPipeHandleState(pipe, &(DWORD){PIPE_READMODE_MESSAGE}, NULL, NULL) ||
        (!TransactNamedPipe(pipe, (void *)(uintptr_t)question->request, (DWORD)question->size_bytes,
                            reply, (DWORD)capacity - 1, NULL, &exchange) &&
         GetLastError() != ERROR_IO_PENDING))
        return CONTROL_IS_SILENT;
    if (WaitForSingleObject(answered, (DWORD)question->timeout_seconds * 1000) != WAIT_OBJECT_0)
        CancelIo(pipe);
    if (!GetOverlappedResult(pipe, &exchange, &size_bytes, TRUE) || !size_bytes)
        return CONTROL_IS_SILENT;
    reply[size_bytes] = '\0';
    return CONTROL_IS_ANSWERED;
}
