// Java and Node.js name their generated code only when they are started with certain flags. This
// works out what a trace lacks for want of them, and says which to add.
#pragma once

#include "trace/write/builder.h"

#include <sys/types.h>

// A zeroed one is of a process that has neither, and whose flags are not known.
struct jit_runtime {
    bool has_java, has_node;
    bool is_map_followed; // The recorder is beside the process, and reads its perf map.
    bool has_names;       // Some code has been named.
    bool keeps_frame_pointer, keeps_old_code, dumps_map_at_exit; // Java's flags.
    bool names_interpreted_functions;                            // Node's.
};

// From the process's command line and environment, before it can change them.
void jit_runtime_read_flags(struct jit_runtime *jit, pid_t pid);
void jit_runtime_note_module(struct jit_runtime *jit, const char *path);

// At the end of the recording.
void jit_runtime_add_lacks(const struct jit_runtime *jit, struct builder *builder);
