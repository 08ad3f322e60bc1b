// The processes of a run as Windows shows them: starting the first, and what can be known of one
// that has not begun to run.
#pragma once

#include "base/os/windows/win32.h"
#include "record/request.h"

struct program {
    HANDLE process; // Its own.
    pid_t pid;
    char *path;
    char *name;              // The file's, without .exe.
    ARRAY(char *) arguments; // With NULL at their end.
};

// Makes the request's program, suspended. Returns 0, or the status to exit with.
int program_create(const struct recorder_request *request, PROCESS_INFORMATION *made,
                   struct error *err);

// It takes the handle over.
struct program program_describe(HANDLE process);
void program_free(struct program *program);
// NULL if it cannot be known. The caller frees it.
char *program_path_of(HANDLE process);

// By --only.
bool program_is_chosen(const struct program *program, const text_array *patterns);
bool program_is_known_wrapper(const struct program *program);
// Fails if the process is set to load only what Microsoft has signed, or runs in an AppContainer.
// With the runtime among its imports, it would not start.
bool program_check_accepts_runtime(const struct program *program, struct error *err);

// Makes an error of GetLastError(), after the text. Returns false.
bool error_from_windows(struct error *err, const char *text);
