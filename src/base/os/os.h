// All that the reading side (trace/read, analysis, engine) needs from the system, beside pages.h
// and clock.h. Each system defines these in a folder of its own, such as linux/.
#pragma once

#include "base/os/source.h"

#include <stdio.h>

// Files to read. The error does not name the file, so that the caller can say what it was for.

// A regular file.
struct source *source_open(const char *path, struct error *err);
// Whether nothing has this path, as opposed to something that cannot be read.
bool source_is_missing(const char *path);

// A scratch file: it has no name, and is gone when it is closed or the process ends.

struct scratch_file;

// On failure, the error is only the system's reason.
struct scratch_file *scratch_file_create(struct error *err);
bool scratch_file_append(struct scratch_file *file, const void *data, size_t size,
                         struct error *err);
bool scratch_file_read(struct scratch_file *file, uint64_t offset, void *data, size_t size,
                       struct error *err);
// Takes NULL too.
void scratch_file_close(struct scratch_file *file);
// Where scratch files are, for messages.
const char *scratch_file_directory(void);

// Threads, for parallel.h. A system that has none runs the function once, and its locks do nothing.

// How many cores this process may use, or SIZE_MAX if the system does not say.
size_t os_core_count(void);
// Calls the function on up to `count` threads at once, this one among them, and waits for all.
void os_run_on_threads(size_t count, void (*function)(void *argument), void *argument);

// A mutex with one condition variable.
struct os_monitor;

struct os_monitor *os_monitor_create(void);
void os_monitor_destroy(struct os_monitor *monitor);
void os_monitor_lock(struct os_monitor *monitor);
void os_monitor_unlock(struct os_monitor *monitor);
void os_monitor_wait(struct os_monitor *monitor);
void os_monitor_wake_all(struct os_monitor *monitor);

// A stdio stream that gathers what is written into a text. It must not move while it is open.

struct text_stream {
    FILE *out;
    char *text;
    size_t length;
};

// Returns `stream->out`.
FILE *text_stream_open(struct text_stream *stream);
// Returns `stream->text`, which the caller frees.
char *text_stream_close(struct text_stream *stream);
