// What a recording that the program starts asks of the process around it. Failures are errno
// values.
#pragma once

#include "runtime/send/endpoint.h"

struct caller_state {
    int saved_errno;
    int cancel_state;    // On Linux.
    uint32_t last_error; // On Windows.
};

// Between these the thread is not cancelled, and afterwards its error codes are as they were.
struct caller_state host_save_caller(void);
void host_restore_caller(struct caller_state saved);

// Comes before all the rest.
void host_start(void);
// Calls the function while no module is loaded or unloaded.
void host_with_fixed_modules(void (*function)(void *), void *context);
// Returns whether calls of malloc reach the hooks.
bool host_install_hooks(bool wants_malloc);
// Why they may not.
extern INTERNAL const char HOST_LACKS_MALLOC[];

// From now on the sender hears of the process's end, and if asked, of a crash.
void host_watch_endings(bool watches_crashes);
void host_ignore_crashes(void);

// There is one such thread at a time. It takes none of the program's signals.
int host_start_thread(void (*run)(void));
// False where it may be unable to start until the caller returns.
bool host_may_await_thread(void);
// False once the system has ended it, as Windows does to all threads but the one that exits.
bool host_thread_lives(void);
void host_join_thread(void);

// Calls a function that writes a file and returns its failure, so that no signal comes of that.
int host_write_quietly(int (*write_file)(const void *), const void *context);
// The command line, with a NUL after each word. Returns its size.
size_t host_read_arguments(char *arguments, size_t capacity);
// Of the environment, or NULL. It may use the buffer.
const char *host_variable(const char *name, char *buffer, size_t capacity);
struct name_service host_name_service(void);
// To the standard error.
void host_complain(const char *text, const char *reason);
