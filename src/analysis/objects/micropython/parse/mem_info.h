// The text of `micropython.mem_info(1)`, as gc_dump_info() and gc_dump_alloc_table() in py/gc.c
// print it. A line may have any prefix, and other output may come between the lines.
//
//   GC: total: 48000, used: 8400, free: 39600
//   GC memory layout; from 3ffc4930:             once for each area of a split heap
//   00000400: h==Bh=B..h...                      the offset in bytes, and 64 blocks
//          (37 lines all free)
#pragma once

#include "analysis/objects/micropython/dump.h"
#include "analysis/objects/micropython/parse/scanner.h"

struct mem_info_place {
    const char *start, *end;
    uint64_t total_bytes; // 0 if that line is missing.
};

typedef ARRAY(struct mem_info_place) mem_info_places;

// One for each call of mem_info(1). The caller frees it.
mem_info_places mem_info_locate(struct slice text);

// Sets the dump's `areas`, in order of address, its `block_bytes` and its `is_cut`.
bool mem_info_parse(struct dump *dump, struct mem_info_place place, struct error *err);

// Appends the lines of the map, without the other output among them.
void mem_info_copy(struct mem_info_place place, byte_array *text);
