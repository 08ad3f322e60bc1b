#include "wire/windows/control_pipe.h"

#include "wire/control_request.h"
#include "wire/system.h"

// For its request, and again for it to read the reply, which a disconnection would discard.
static const uint64_t CLIENT_PATIENCE_NS = 5000000000;

void control_pipe_name(uint32_t pid, wchar_t name[CONTROL_PIPE_NAME_UNITS]) {
    static const wchar_t pattern[] = L"\\\\.\\pipe\\memtrace-control-0000000000";
    memcpy(name, pattern, sizeof pattern);
    for (wchar_t *digit = name + sizeof pattern / sizeof *pattern - 2; pid; pid /= 10)
        *digit-- = (wchar_t)(L'0' + pid % 10);
}

void control_pipe_open(struct control_pipe *pipe, uint32_t pid) {
    wchar_t name[CONTROL_PIPE_NAME_UNITS];
    control_pipe_name(pid, name);
    HANDLE handle = CreateNamedPipeW(name, PIPE_ACCESS_DUPLEX | FILE_FLAG_FIRST_PIPE_INSTANCE,
                                     PIPE_TYPE_MESSAGE | PIPE_READMODE_MESSAGE | PIPE_NOWAIT |
                                         PIPE_REJECT_REMOTE_CLIENTS,
                                     1, CONTROL_MAX_BYTES, CONTROL_MAX_BYTES, 0, NULL);
    *pipe = (struct control_pipe){.handle = handle == INVALID_HANDLE_VALUE ? NULL : handle};
}

void control_pipe_close(struct control_pipe *pipe) {
    if (pipe->handle)
        CloseHandle(pipe->handle);
    *pipe = (struct control_pipe){0};
}

void control_pipe_serve(struct control_pipe *pipe, const struct control_handlers *handlers) {
    if (!pipe->handle)
        return;
    if (!pipe->client_deadline_ns) {
        // With PIPE_NOWAIT, success only means that it has begun to listen.
        if (ConnectNamedPipe(pipe->handle, NULL) || GetLastError() == ERROR_PIPE_LISTENING)
            return;
        pipe->client_deadline_ns = system_monotonic_ns() + CLIENT_PATIENCE_NS;
    }
    char request[CONTROL_MAX_BYTES + 2] = {0};
    DWORD size_bytes;
    if (ReadFile(pipe->handle, request, CONTROL_MAX_BYTES, &size_bytes, NULL)) {
        const char *reply = control_answer(handlers, request);
        WriteFile(pipe->handle, reply, (DWORD)strlen(reply), &size_bytes, NULL);
        pipe->client_deadline_ns = system_monotonic_ns() + CLIENT_PATIENCE_NS;
    } else if (GetLastError() != ERROR_NO_DATA ||
               system_monotonic_ns() > pipe->client_deadline_ns) {
        DisconnectNamedPipe(pipe->handle);
        pipe->client_deadline_ns = 0;
    }
}
