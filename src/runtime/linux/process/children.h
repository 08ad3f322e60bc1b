// Takes the recording along into the programs that this one starts.
//
// The program's own environment stays free of our variables. They are added to a copy at each exec,
// once the recorder has said that the new program can take the runtime.
#pragma once

#include "wire/pool_view.h"

#include <stdbool.h>

// From then on children are followed, or with a `recorder` of "" they are not.
void children_set_recorder(const char *recorder, const char *runtime_path);
// The same, and returns the recorder's pool for this image, or NULL.
struct pool_view *children_connect(const char *recorder, const char *runtime_path);
// In a forked child.
struct pool_view *children_connect_after_fork(uint32_t parent_image, uint64_t fork_number);

// After a fork that was announced, and has failed.
void children_cancel_fork(uint32_t parent_image, uint64_t fork_number);
// Tells the recorder that this process starts children through hooks.
void children_note_start(void);

// Around a call that may enter another network namespace. The first returns a descriptor or -1,
// which the second closes.
int children_before_new_network(void);
void children_after_new_network(int connection, bool has_entered);

// Whether a child could connect now. If not, the trace says why.
bool children_can_follow(void);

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
int children_start(const struct program_start *start);

// The command for system() or popen() to run in place of the program's.
struct wrapped_command {
    char *text; // NULL to run the program's as it is.
    int runtime_fd;
};

struct wrapped_command children_wrap_command(const char *command);
void children_free_command(struct wrapped_command wrapped);
