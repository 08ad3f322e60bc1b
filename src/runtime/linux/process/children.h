// Takes the recording along into the programs that this one starts.
//
// The program's own environment stays free of our variables. They are added to a copy at each exec,
// once the recorder has said that the new program can take the runtime.
#pragma once

#include "wire/pool_view.h"

#include <stdbool.h>

// From then on children are followed. Returns the recorder's pool for this image, or NULL.
struct pool_view *children_connect(const char *recorder, const char *runtime_path);
// In a forked child.
struct pool_view *children_connect_after_fork(uint32_t parent_image, uint64_t fork_number);

// Whether a child could connect now. If not, the trace says why.
bool children_can_follow(void);

struct program_start {
    const char *path; // NULL if it is not known.
    int directory_fd; // That it is relative to, or that is the program if the path is "".
    bool searches_path;
    char *const *arguments;
    char *const *environment;
    // Returns 0 if the program has started.
    int (*run)(const struct program_start *start, char *const *environment);
};

// Returns what run() did, with its errno. A child of vfork() may call it.
int children_start(const struct program_start *start);

// The command for system() or popen() to run in place of this one, or NULL to run it as it is.
// children_free_command() accepts either.
char *children_wrap_command(const char *command);
void children_free_command(char *wrapped);
