// Gives the catalog's definitions ids of one file's own, in the order of their first use, and
// writes just those. So a trimmed or rotated file holds nothing that it does not need.
#pragma once

#include "trace/model/catalog.h"
#include "trace/write/file/chunk_writer.h"

// In the order that they are written: each refers only to earlier kinds and to its own.
enum definition_kind {
    DEFINE_MODULE,
    DEFINE_FRAME,
    DEFINE_STACK,
    DEFINE_HEAP,
    DEFINE_SITE,
    DEFINE_THREAD,
    DEFINE_SCOPE,
    DEFINITION_KINDS,
};

struct definition_ids {
    u32_array in_file;   // By catalog id; 0 until used.
    u32_array unwritten; // Catalog ids.
    uint32_t last;
};

struct definition_writer {
    const struct catalog *catalog;
    struct definition_ids ids[DEFINITION_KINDS];
    u32_array unwritten_symbols; // Frames.
    u32_array ancestors;
    struct property_value written_properties[PROPERTY_COUNT];
};

void definition_writer_free(struct definition_writer *writer);

uint32_t definition_writer_define(struct definition_writer *writer, enum definition_kind kind,
                                  uint32_t id);

// Defines all of a kind in order, so that their ids are the catalog's. Call it before any other
// use, and for earlier kinds first.
void definition_writer_keep_ids(struct definition_writer *writer, enum definition_kind kind);

// 0 until it has been used.
static inline uint32_t definition_writer_known_id(const struct definition_writer *writer,
                                                  enum definition_kind kind, uint32_t id) {
    const u32_array *in_file = &writer->ids[kind].in_file;
    return id < in_file->count ? in_file->items[id] : 0;
}

static inline uint32_t definition_writer_id(struct definition_writer *writer,
                                            enum definition_kind kind, uint32_t id) {
    uint32_t known = definition_writer_known_id(writer, kind, id);
    return known || !id ? known : definition_writer_define(writer, kind, id);
}

// The file's id for one of the catalog's, which from now on the file defines.
static inline uint32_t file_id_of_module(struct definition_writer *writer, struct module_id id) {
    return definition_writer_id(writer, DEFINE_MODULE, id.value);
}

static inline uint32_t file_id_of_frame(struct definition_writer *writer, struct frame_id id) {
    return definition_writer_id(writer, DEFINE_FRAME, id.value);
}

static inline uint32_t file_id_of_stack(struct definition_writer *writer, struct stack_id id) {
    return definition_writer_id(writer, DEFINE_STACK, id.value);
}

static inline uint32_t file_id_of_heap(struct definition_writer *writer, struct heap_id id) {
    return definition_writer_id(writer, DEFINE_HEAP, id.value);
}

static inline uint32_t file_id_of_site(struct definition_writer *writer, struct site_id id) {
    return definition_writer_id(writer, DEFINE_SITE, id.value);
}

static inline uint32_t file_id_of_thread(struct definition_writer *writer, struct thread_id id) {
    return definition_writer_id(writer, DEFINE_THREAD, id.value);
}

static inline uint32_t file_id_of_scope(struct definition_writer *writer, struct scope_id id) {
    return definition_writer_id(writer, DEFINE_SCOPE, id.value);
}

void definition_writer_frame_resolved(struct definition_writer *writer, struct frame_id frame);
void definition_writer_thread_renamed(struct definition_writer *writer, struct thread_id thread);
// The catalog will use this id for another thread.
void definition_writer_forget_thread(struct definition_writer *writer, struct thread_id thread);

// Writes all that is new, and the properties that changed.
void definition_writer_put(struct definition_writer *writer, struct chunk_writer *file);
