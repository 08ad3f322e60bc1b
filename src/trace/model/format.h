// The numbers of the trace file format. docs/formats/trace.md specifies it; change both together.
#pragma once

#include <stdint.h>

#define TRACE_MAGIC "\x89MEMTRC\n"
#define TRACE_CHUNK_MAGIC "MTch"
// The oldest memtrace that reads TRACE_VERSION.
#define TRACE_NEEDS_RELEASE "0.1.0"

enum {
    TRACE_VERSION = 1,
    TRACE_MAGIC_BYTES = 8,
    TRACE_RELEASE_BYTES = 12,
    TRACE_HEADER_BYTES = 32,
    CHUNK_HEADER_BYTES = 32,
    CHUNK_TRAILER_BYTES = CHUNK_HEADER_BYTES + 8,
    CHUNK_MAX_BYTES = 64 << 20,
    TABLE_ROW_BITS = 17,
    TABLE_MAX_ROWS = 1 << TABLE_ROW_BITS,
    TABLE_MAX_COLUMNS = 32,
    TABLE_MAX_TEXT_BYTES = 32 << 20,
    TEXT_MAX_BYTES = 1 << 20,
    // Rows and text bytes per payload byte, so a small file cannot ask for much memory.
    TABLE_MAX_EXPANSION = 256,
    // Of a stack or a chain of scopes.
    TRACE_MAX_DEPTH = 65536,
};

enum plane_codec { PLANE_CONSTANT, PLANE_RAW, PLANE_ZSTD };

enum chunk_type {
    CHUNK_PROPERTIES = 1,
    CHUNK_MODULES,
    CHUNK_FRAMES,
    CHUNK_STACKS,
    CHUNK_HEAPS,
    CHUNK_SITES,
    CHUNK_THREADS,
    CHUNK_SCOPES,
    CHUNK_SYMBOLS,
    CHUNK_TIMES,
    CHUNK_LOCAL_BLOCKS,
    CHUNK_BIRTHS,
    CHUNK_DEATHS,
    CHUNK_CHECKPOINT,
    CHUNK_SITE_CHANGES,
    CHUNK_SITE_TOTALS,
    CHUNK_NOTES,
    CHUNK_FINDINGS,
    CHUNK_GAME_FRAMES,
    CHUNK_RANGES,
    CHUNK_HEAP_LEVELS,
    CHUNK_SPANS,
    CHUNK_DIRECTORY,
    CHUNK_TRAILER,
    CHUNK_SNAPSHOT_BLOCKS,
    CHUNK_SNAPSHOT_ROOTS,
    CHUNK_SNAPSHOT_EDGES,
    CHUNK_SOURCE_FILES,
    CHUNK_SNAPSHOT_LABELS,
    CHUNK_SITE_SUMS,

    CHUNK_TYPE_COUNT,
};

// The chunk repeats rows of earlier ones, so that a directory can list it in their place.
enum { CHUNK_IS_COPY = 1 };

enum property_column { PROPERTY_KEY, PROPERTY_NUMBER, PROPERTY_TEXT, PROPERTY_COLUMNS };
enum module_column { MODULE_PATH, MODULE_BUILD_ID, MODULE_KIND, MODULE_LANGUAGE, MODULE_COLUMNS };
enum frame_column { FRAME_MODULE, FRAME_OFFSET, FRAME_COLUMNS };
enum stack_column { STACK_PARENT_DISTANCE, STACK_FRAME, STACK_COLUMNS };
enum heap_column { HEAP_NAME, HEAP_PARENT, HEAP_FLAGS, HEAP_COLUMNS };
enum site_column { SITE_HEAP, SITE_STACK_STEP, SITE_FORM, SITE_ALIGNMENT, SITE_COLUMNS };
enum thread_column { THREAD_ID, THREAD_TID, THREAD_NAME, THREAD_COLUMNS };
enum scope_column { SCOPE_PARENT_DISTANCE, SCOPE_KIND, SCOPE_TEXT, SCOPE_COLUMNS };

enum symbol_column {
    SYMBOL_FRAME_STEP,
    SYMBOL_LEVEL,
    SYMBOL_FUNCTION,
    SYMBOL_FILE,
    SYMBOL_LINE,
    SYMBOL_OFFSET_IN_FUNCTION, // If not 0, the row says only this, and is no symbol.
    SYMBOL_COLUMNS,
};

enum block_column {
    BLOCK_BIRTH,
    BLOCK_DEATH,
    BLOCK_SIZE,
    BLOCK_ADDRESS,
    BLOCK_SITE,
    BLOCK_THREAD,
    BLOCK_SCOPE,
    BLOCK_FLAGS,
    BLOCK_GROWTH,
    BLOCK_BIRTH_TIME,
    BLOCK_FREE_STACK,
    BLOCK_FREE_THREAD,
    BLOCK_COLUMNS,
};

enum {
    BLOCK_FROM_REALLOC = 1,
    BLOCK_IS_TEMPORARY = 2,
    BLOCK_CAUSE_SHIFT = 2,
    BLOCK_CAUSE_MASK = 3,
    BLOCK_FREE_FORM_SHIFT = 4,
    BLOCK_FREE_FORM_MASK = 3,
};

// A chunk of site sums adds up the site changes of this many spans, of which its own is the last.
enum { SPANS_PER_SITE_SUMS = 32 };

// Site totals use the first three, and site sums leave the second and the third 0.
enum site_change_column {
    CHANGE_SITE,
    CHANGE_LIVE_COUNT,
    CHANGE_LIVE_BYTES,
    CHANGE_MADE_COUNT,
    CHANGE_MADE_BYTES,
    CHANGE_TEMPORARY_COUNT,
    CHANGE_TEMPORARY_BYTES,
    CHANGE_REGROWN_COUNT,
    CHANGE_REGROWN_BYTES,
    CHANGE_COLUMNS,
};

enum note_column {
    NOTE_COLUMN_KIND,
    NOTE_COLUMN_POSITION,
    NOTE_COLUMN_TIME,
    NOTE_COLUMN_THREAD,
    NOTE_COLUMN_STACK,
    NOTE_COLUMN_HEAP,
    NOTE_COLUMN_MODULE,
    NOTE_COLUMN_ADDRESS,
    NOTE_COLUMN_SIZE,
    NOTE_COLUMN_VALUE,
    NOTE_COLUMN_TEXT,
    NOTE_COLUMNS,
};

enum level_column {
    LEVEL_SPAN,
    LEVEL_HEAP,
    LEVEL_BYTES,
    LEVEL_COUNT,
    LEVEL_PEAK_BYTES,
    LEVEL_PEAK_POSITION,
    LEVEL_PEAK_TIME,
    LEVEL_COLUMNS,
};

enum span_column {
    SPAN_POSITION,
    SPAN_OPERATIONS,
    SPAN_EVENTS,
    SPAN_ALLOCATIONS,
    SPAN_FIRST_TIME,
    SPAN_LAST_TIME,
    SPAN_BYTES,
    SPAN_PEAK_BYTES,
    SPAN_PEAK_POSITION,
    SPAN_PEAK_TIME,
    SPAN_LOW_ADDRESS,
    SPAN_HIGH_ADDRESS,
    SPAN_OLDEST_BIRTH,
    SPAN_COMPLETED_CHECKPOINT,
    SPAN_COLUMNS,
};

enum held_column { HELD_BIRTH_STEP, HELD_VTABLE, HELD_FUNCTION, HELD_LABEL, HELD_COLUMNS };
enum edge_column { EDGE_SOURCE_STEP, EDGE_TARGET_STEP, EDGE_OFFSET, EDGE_LABEL, EDGE_COLUMNS };

enum label_column {
    LABEL_COLUMN_PATH,
    LABEL_COLUMN_TYPE,
    LABEL_COLUMN_HOLDING,
    LABEL_COLUMN_FIRST_OFFSET,
    LABEL_COLUMN_STRIDE,
    SNAPSHOT_LABEL_COLUMNS,
};

enum root_column {
    ROOT_COLUMN_KIND,
    ROOT_COLUMN_FRAME,
    ROOT_COLUMN_STACK,
    ROOT_COLUMN_THREAD_NAME,
    ROOT_COLUMN_TID,
    ROOT_COLUMN_ADDRESS,
    ROOT_COLUMNS,
};

enum code_column {
    CODE_COLUMN_PATH,
    CODE_COLUMN_STATE,
    CODE_COLUMN_SIZE,
    CODE_COLUMN_OFFSET,
    CODE_COLUMN_PIECE,
    CODE_COLUMNS,
};

enum directory_column {
    ENTRY_TYPE,
    ENTRY_SPAN,
    ENTRY_ROWS,
    ENTRY_SIZE,
    ENTRY_OFFSET,
    ENTRY_COLUMNS,
};

// Addresses are stored as the step from the previous row of about the same size, and a free's
// stack as "the same as last time" for its site.
enum { ADDRESS_CLASSES = 65, FREE_STACK_MEMORY = 1 << 16 };

static inline uint64_t address_class(uint64_t size) {
    uint64_t size_class = size / 16 + (size % 16 > 8);
    return size_class < ADDRESS_CLASSES ? size_class : ADDRESS_CLASSES - 1;
}
