// Takes the recording along into the programs that this one starts.
//
// The program's own environment stays free of our variables. They are added to a copy at each exec,
// once the recorder has said that the new program can take the runtime.
#pragma once

#include <stdbool.h>

struct program_start {
    const char *path; // NULL if it is not known.
    int directory_fd; // That it is relative to, or that is the program if the path is "".
    bool searches_path;
    bool may_close_descriptors; // On the way to the program, as posix_spawn() does when told to.
    char *const *arguments;
    char *const *environment;
    // Returns 0 if the program has started.
    int (*run)(const struct program_start *start, char *const *environment);
};

// Returns what run() did, with its errno. A child of vfork() may call it.
int program_start_run(const struct program_start *start);

// The command for system() or popen() to run in place of the program's.
struct wrapped_command {
    char *text; // NULL to run the program's as it is.
    int runtime_fd;
};

struct wrapped_command program_start_wrap_command(const char *command);
void program_start_free_command(struct wrapped_command wrapped);
