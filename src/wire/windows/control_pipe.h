// The requests of control.h on Windows: a named pipe with a process id in its name, and one message
// each way. By the system's default, only its owner and administrators may write to it.
#pragma once

#include "wire/control.h"
#include "wire/windows/win32.h"

enum { CONTROL_PIPE_NAME_UNITS = 48 };

// A zeroed one is closed, and serves nobody.
struct control_pipe {
    HANDLE handle;
    uint64_t client_deadline_ns; // 0 while there is no client.
};

void control_pipe_name(uint32_t pid, wchar_t name[CONTROL_PIPE_NAME_UNITS]);

// It stays closed if the name is taken.
void control_pipe_open(struct control_pipe *pipe, uint32_t pid);
void control_pipe_close(struct control_pipe *pipe);
// Serves a request, if one has come. It never waits for a client.
void control_pipe_serve(struct control_pipe *pipe, const struct control_handlers *handlers);
