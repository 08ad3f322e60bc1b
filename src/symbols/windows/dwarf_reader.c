#include "symbols/windows/dwarf_reader.h"

#include "base/memory.h"

#include <backtrace.h>
#include <pthread.h>
#include <string.h>

struct dwarf_reader {
    struct dwarf_reader *next;
    char *key, *path;
    uint64_t image_base; // The linker's, from which DWARF counts.
    struct backtrace_state *state;
    const char *failure; // NULL while the file reads well.
};

struct lookup {
    struct dwarf_reader *reader;
    uint64_t function_addr;
    struct source_frame *frames;
    size_t count;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; // For all readers, and their list.
static struct dwarf_reader *readers;

// A number of -1 only says that the file has no such information.
static void note_failure(void *context, const char *message, int number) {
    struct lookup *lookup = context;
    if (number != -1 && !lookup->reader->failure)
        lookup->reader->failure = memory_copy_text(number ? strerror(number) : message);
}

static int take_frame(void *context, uintptr_t address, const char *file, int line,
                      const char *function) {
    (void)address;
    struct lookup *lookup = context;
    if (function || file)
        lookup->frames[lookup->count++] = (struct source_frame){
            .function = function ? function : "", .file = file ? file : "", .line = (uint32_t)line};
    return lookup->count == SYMBOL_MAX_INLINE_DEPTH;
}

// The table has no sizes, so the nearest symbol may be another function's.
static void take_symbol(void *context, uintptr_t address, const char *name, uintptr_t start,
                        uintptr_t size) {
    (void)address, (void)size;
    struct lookup *lookup = context;
    if (!name || start != lookup->function_addr)
        return;
    if (!lookup->count)
        lookup->frames[lookup->count++] = (struct source_frame){.file = ""};
    lookup->frames[lookup->count - 1].function = name;
}

static struct dwarf_reader *create(const char *path, const char *key, uint64_t image_base) {
    struct dwarf_reader *reader = memory_zeroed(1, sizeof *reader);
    *reader = (struct dwarf_reader){.next = readers,
                                    .key = memory_copy_text(key),
                                    .path = memory_copy_text(path),
                                    .image_base = image_base};
    struct source_frame unused[SYMBOL_MAX_INLINE_DEPTH];
    struct lookup first = {.reader = reader, .frames = unused};
    reader->state = memory_checked(backtrace_create_state(reader->path, 0, note_failure, &first));
    // The first lookup reads the file, which must happen before it can be built again.
    backtrace_pcinfo(reader->state, image_base, take_frame, note_failure, &first);
    return readers = reader;
}

struct dwarf_reader *dwarf_reader_open(const char *path, const struct pe_file *image,
                                       struct error *err) {
    CLEANUP(memory_cleanup) char *key = memory_format("%s %s", image->build_id, path);
    pthread_mutex_lock(&mutex);
    struct dwarf_reader *reader = readers;
    while (reader && strcmp(reader->key, key) != 0)
        reader = reader->next;
    if (!reader)
        reader = create(path, key, image->base);
    const char *failure = reader->failure;
    pthread_mutex_unlock(&mutex);
    if (!failure)
        return reader;
    error_set(err, "cannot read the debug information in %s: %s", path, failure);
    error_add_hint(err, "build it again, or run `memtrace resolve` on Linux or in WSL");
    return NULL;
}

size_t dwarf_reader_lookup(struct dwarf_reader *reader, uint64_t offset, uint64_t function_start,
                           struct source_frame frames[SYMBOL_MAX_INLINE_DEPTH]) {
    uintptr_t address = reader->image_base + offset;
    struct lookup lookup = {
        .reader = reader, .function_addr = reader->image_base + function_start, .frames = frames};
    pthread_mutex_lock(&mutex);
    backtrace_pcinfo(reader->state, address, take_frame, note_failure, &lookup);
    // DWARF has only the bare name of a static C++ function, and none for code without -g.
    backtrace_syminfo(reader->state, address, take_symbol, note_failure, &lookup);
    pthread_mutex_unlock(&mutex);
    return lookup.count;
}
