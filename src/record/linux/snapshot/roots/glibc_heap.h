// Recognises the memory of glibc's malloc, which maps it by calls that no hook sees.
// wire/linux/glibc_layout.h describes it.
#pragma once

#include "base/containers/range_map.h"
#include "record/linux/snapshot/process/process_memory.h"
#include "trace/write/builder.h"

// Moves what is glibc's from `unexplained`, the anonymous memory that no recorded call mapped, to
// `heap`. That also gets the break.
void glibc_heap_find(struct range_map *heap, struct range_map *unexplained,
                     const struct process_memory *memory, const struct builder *builder);

// What malloc_usable_size() gives for a block in that memory.
uint64_t glibc_usable_size(struct page_cache *cache, uint64_t block_addr);

// glibc's lists point to the headers of free chunks, and a header overlaps the last word of the
// block before it. So such a pointer, in libc's variables, is not to that block.
bool glibc_points_to_next_chunk(const struct block *block, uint64_t pointer);

bool block_is_from_malloc(const struct catalog *catalog, const struct block *block);
