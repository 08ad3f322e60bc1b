// Gives meaning to the events of Insomniac's MemTrace, from its stream or from its file.
#pragma once

#include "ingest/tracking/heap_registry.h"

enum legacy_code {
    LEGACY_BEGIN = 1,
    LEGACY_END,
    LEGACY_MODULES,
    LEGACY_MARK,
    // These three are in no stream: its parser adds them.
    LEGACY_NEW_TEXT,  // The next of the batch's texts.
    LEGACY_NEW_STACK, // The next `size` of its frames.
    LEGACY_MODULE,    // One of the list that LEGACY_MODULES completes.
    LEGACY_RESERVE = 10,
    LEGACY_RELEASE,
    LEGACY_COMMIT,
    LEGACY_DECOMMIT,
    LEGACY_HEAP_CREATE = 18,
    LEGACY_HEAP_DESTROY,
    LEGACY_CORE_ADD,
    LEGACY_CORE_REMOVE,
    LEGACY_ALLOCATE,
    LEGACY_REALLOCATE,
    LEGACY_FREE,
    LEGACY_CODE_COUNT,
};

static inline bool legacy_is_block_event(enum legacy_code code) {
    return code == LEGACY_ALLOCATE || code == LEGACY_REALLOCATE || code == LEGACY_FREE;
}

enum legacy_scope { LEGACY_NO_SCOPE, LEGACY_ASSET, LEGACY_COMPONENT, LEGACY_SCOPE_COUNT };

// The legacy runtime's own limits are 255 frames and 32 KiB.
enum { LEGACY_MOST_FRAMES = 16384, LEGACY_MOST_TEXT_BYTES = 1 << 20, LEGACY_MOST_MODULES = 16384 };

// Texts and the stack are the catalog's.
struct legacy_event {
    enum legacy_code code;
    enum legacy_scope scope_kind;
    struct text_id scope_text, text;
    struct stack_id stack;
    bool lacks_heap;
    uint64_t ticks;
    uint64_t heap, address, old_address, size;
};

struct legacy_run {
    struct text_id platform;
    uint64_t pointer_bytes, ticks_per_second, anchor;
};

struct legacy_module {
    struct text_id path;
    uint64_t address, size;
};

typedef ARRAY(struct legacy_module) legacy_module_array;

// It must not move, and starts as zeros.
struct legacy_events {
    struct intake intake;
    struct heap_registry heaps;
    uint64_t ticks_per_second, ns_per_tick; // The latter is 0 unless it is whole.
    uint64_t now_ns;
    struct text_id scope_kinds[LEGACY_SCOPE_COUNT];
    struct scope_id last_scope;
    u64_array heap_numbers;   // In order of creation.
    struct range_map modules; // Tags are the catalog's modules.
    struct map module_by_path, frame_by_address;
};

// Sets up and starts the builder. `run.ticks_per_second` is not 0.
bool legacy_events_start(struct legacy_events *events, struct builder *builder,
                         struct catalog *catalog, struct output_file *file, struct legacy_run run,
                         struct error *err);
void legacy_events_free(struct legacy_events *events);

// The complete list of those loaded now.
void legacy_events_set_modules(struct legacy_events *events, uint64_t ticks,
                               const legacy_module_array *modules);
struct frame_id legacy_events_frame(struct legacy_events *events, uint64_t address);
// `addresses` is innermost first.
struct stack_id legacy_events_stack(struct legacy_events *events, const uint64_t *addresses,
                                    size_t count);

void legacy_events_take(struct legacy_events *events, const struct legacy_event *event);
void legacy_events_end(struct legacy_events *events, uint64_t ticks, bool was_shut_down);
