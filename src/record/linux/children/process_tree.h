// The process images of one run: starts a thread for each, and frees those that have finished. One
// thread makes all the calls.
#pragma once

#include "record/linux/image/image.h"

struct process_tree {
    struct run_state run;
    struct trace_files files;
    struct forwarding *first_forwarding; // With a collector, until the first image takes it.
    uint32_t images_begun;
    ARRAY(struct image *) images;
    struct image *waiting; // The first, once it has only the list of the others left to write.
};

// Opens the first file, named after `program_path` unless the request names it, or the connection
// to the collector. Call process_tree_close() whatever this returns.
bool process_tree_open(struct process_tree *tree, const struct recorder_request *request,
                       struct recorder_result *result, const char *program_path, struct error *err);
// Accepts one that is all zeros.
void process_tree_close(struct process_tree *tree);

// Takes over what the connection holds.
void process_tree_add(struct process_tree *tree, struct connection *connection);
// For a fork that has failed.
void process_tree_cancel_fork(struct process_tree *tree, uint32_t parent_image,
                              uint64_t fork_number);
// The process has a new image, so its old one has ended.
void process_tree_supersede(struct process_tree *tree, pid_t pid, bool is_recorded);

// Frees the images that have finished, and returns how many are left.
size_t process_tree_collect(struct process_tree *tree);
// Once none is left and none can come: completes the first trace.
void process_tree_finish(struct process_tree *tree);
// How many images still have a process to record.
size_t process_tree_count_running(const struct process_tree *tree);
// For Ctrl-C: ends the traces of the processes that still run, or if none does, the search for
// names.
void process_tree_interrupt(struct process_tree *tree);
