// Reads the memory of a stopped process, without touching pages that it never used.
#pragma once

#include "base/containers/array.h"
#include "base/error.h"

#include <sys/types.h>

enum { PAGE_BYTES = 4096 };

enum area_kind {
    AREA_PLAIN,
    AREA_BLANK, // Nothing was ever stored there, or it is a device.
    AREA_BREAK,
    AREA_MAIN_STACK,
    AREA_TRACER,
};

// A line of the kernel's list of mappings.
struct memory_area {
    uint64_t start, end;
    enum area_kind kind;
    bool is_all_present, is_executable;
    bool starts_file; // Privately, and it can be read.
};

struct process_memory {
    pid_t tid;
    int memory_fd, pagemap_fd;
    ARRAY(struct memory_area) areas; // In order.
    uint64_t *window;
};

// Through a thread that is alive. Call process_memory_close() whatever this returns.
bool process_memory_open(struct process_memory *memory, pid_t pid, pid_t tid, struct error *err);
void process_memory_close(struct process_memory *memory);

// NULL where nothing is mapped.
const struct memory_area *process_memory_area(const struct process_memory *memory,
                                              uint64_t address);

// What cannot be read is zeros.
void process_memory_read(const struct process_memory *memory, uint64_t address, void *data,
                         size_t size_bytes);
uint64_t process_memory_word(const struct process_memory *memory, uint64_t address);

typedef void words_visitor(void *context, uint64_t address, const uint64_t *words, size_t count);

// Visits, in order, the pages with contents among those that the range touches.
void process_memory_each(const struct process_memory *memory, uint64_t start, uint64_t end,
                         words_visitor *visit, void *context);
