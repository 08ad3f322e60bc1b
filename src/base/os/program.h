// This process as the user meets it: its arguments, its terminal, Ctrl-C and the user's folders.
#pragma once

#include "base/common.h"

// Call it first. Returns the arguments after the program's name, in UTF-8, with NULL at their end.
char **program_start(int count, char **words);
// Passes on the word, or the files that it matches where the shell leaves wildcards to programs.
// The texts last as long as the process.
void program_expand_wildcards(const char *word, void (*take)(void *context, const char *path),
                              void *context);

// By a double click or a dropped file, so that its window closes when it ends.
bool program_is_started_from_desktop(void);
// Then lets the user read what it has printed.
void program_hold_window_open(void);

bool program_terminal_has_colour(int fd);
// 0 when it is not a terminal.
size_t program_terminal_columns(int fd);

// Call it before any thread starts. From now on Ctrl-C, or being told to end, only makes the result
// readable for poll(). With `includes_hangup`, so does the loss of the terminal.
int program_catch_stop(bool includes_hangup);
// Closed sockets and full files then give errors, and as many files may be open as can be.
void program_prepare_to_serve(void);
// Advice to the allocator, from a process that will soon need as much again.
void program_keep_freed_memory(void);

// If there is a desktop.
void program_open_browser(const char *url);

// Fit for secrets. Sets errno on failure.
bool program_random_bytes(void *bytes, size_t count);

enum user_directory { USER_HOME, USER_CONFIG, USER_DATA };

// The caller frees these.
char *program_user_directory(enum user_directory which);
// NULL if it is not known.
char *program_own_path(void);
