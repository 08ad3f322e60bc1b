#include "runtime/send/state/live_state.h"

#include <string.h>

// A module, a heap, a reservation or a script's function, with the record that made it.
struct live_entry {
    struct live_entry *older, *newer, *same_bucket;
    enum wire_kind kind;
    uint64_t key; // A heap's number, or an address.
    struct range_list cores;
    size_t text_length;
    uint64_t fields[]; // The kind's struct, and then the text with no NUL.
};

static size_t entry_bytes(enum wire_kind kind, size_t text_length) {
    return sizeof(struct live_entry) + wire_field_bytes(kind) + text_length;
}

// Where the entry is, or else where a new one goes.
static struct live_entry **place_of(struct live_state *state, enum wire_kind kind, uint64_t key) {
    struct live_entry **place =
        &state->buckets[(key * 0x9e3779b97f4a7c15u >> 40) % LIVE_STATE_BUCKETS];
    while (*place && ((*place)->kind != kind || (*place)->key != key))
        place = &(*place)->same_bucket;
    return place;
}

static void remove_entry(struct live_state *state, enum wire_kind kind, uint64_t key) {
    struct live_entry **place = place_of(state, kind, key), *entry = *place;
    if (!entry)
        return;
    *place = entry->same_bucket;
    if (entry->older)
        entry->older->newer = entry->newer;
    else
        state->oldest = entry->newer;
    if (entry->newer)
        entry->newer->older = entry->older;
    else
        state->newest = entry->older;
    if (kind == WIRE_RESERVE) {
        const struct wire_range *range = (const void *)entry->fields;
        range_list_remove(&state->committed, &state->storage, range->address, range->size_bytes);
    }
    range_list_free(&entry->cores, &state->storage);
    storage_give_back(&state->storage, entry, entry_bytes(kind, entry->text_length));
}

static void add_entry(struct live_state *state, const struct notice *notice, uint64_t key) {
    remove_entry(state, notice->kind, key);
    struct text text = notice->texts[0];
    struct live_entry *entry =
        storage_take(&state->storage, entry_bytes(notice->kind, text.length));
    if (!entry) {
        state->lacks_entries = true;
        return;
    }
    *entry = (struct live_entry){
        .older = state->newest, .kind = notice->kind, .key = key, .text_length = text.length};
    size_t field_bytes = wire_field_bytes(notice->kind);
    memcpy(entry->fields, notice->fields, field_bytes);
    if (text.start)
        memcpy((char *)entry->fields + field_bytes, text.start, text.length);
    if (state->newest)
        state->newest->newer = entry;
    else
        state->oldest = entry;
    state->newest = entry;
    *place_of(state, notice->kind, key) = entry;
}

static void change_ranges(struct live_state *state, struct range_list *ranges,
                          const struct notice *notice) {
    const struct wire_range *range = notice->fields;
    if (notice->kind == WIRE_CORE_ADD || notice->kind == WIRE_COMMIT)
        range_list_add(ranges, &state->storage, range->address, range->size_bytes);
    else
        range_list_remove(ranges, &state->storage, range->address, range->size_bytes);
}

void live_state_apply(struct live_state *state, const struct notice *notice) {
    switch (notice->kind) {
    case WIRE_HEAP_CREATE:
        add_entry(state, notice, notice->heap);
        break;
    case WIRE_HEAP_DESTROY:
        remove_entry(state, WIRE_HEAP_CREATE, notice->heap);
        break;
    case WIRE_RESERVE:
        add_entry(state, notice, ((const struct wire_range *)notice->fields)->address);
        break;
    case WIRE_RELEASE:
        remove_entry(state, WIRE_RESERVE, ((const struct wire_address *)notice->fields)->address);
        break;
    case WIRE_MODULE_LOAD:
        add_entry(state, notice, ((const struct wire_module *)notice->fields)->start_addr);
        break;
    case WIRE_MODULE_UNLOAD:
        remove_entry(state, WIRE_MODULE_LOAD,
                     ((const struct wire_address *)notice->fields)->address);
        break;
    case WIRE_SCRIPT_FUNCTION:
        add_entry(state, notice, ((const struct wire_script_function *)notice->fields)->number);
        break;
    case WIRE_CORE_ADD:
    case WIRE_CORE_REMOVE: {
        struct live_entry *heap = *place_of(state, WIRE_HEAP_CREATE, notice->heap);
        if (heap)
            change_ranges(state, &heap->cores, notice);
        break;
    }
    case WIRE_COMMIT:
    case WIRE_DECOMMIT:
        change_ranges(state, &state->committed, notice);
        break;
    default:
        break;
    }
}

void live_state_clear(struct live_state *state) {
    while (state->oldest)
        remove_entry(state, state->oldest->kind, state->oldest->key);
    state->committed.count = 0;
    state->committed.is_inexact = false;
    state->lacks_entries = false;
}

static void visit_ranges(const struct range_list *ranges, enum wire_kind kind, uint32_t heap,
                         notice_visitor *visit, void *context) {
    for (size_t i = 0; i < ranges->count; i++) {
        struct listed_range listed = ranges->items[i];
        struct wire_range range = {.address = listed.start,
                                   .size_bytes = listed.end - listed.start};
        visit(context, &(struct notice){
                           .kind = kind, .need = RECORD_REQUIRED, .heap = heap, .fields = &range});
    }
}

static void visit_entry(const struct live_entry *entry, notice_visitor *visit, void *context) {
    struct text text = {.start = (const char *)entry->fields + wire_field_bytes(entry->kind),
                        .length = entry->text_length};
    struct notice notice = {
        .kind = entry->kind, .need = RECORD_REQUIRED, .fields = entry->fields, .texts = {text}};
    struct wire_heap older_heap;
    if (entry->kind == WIRE_HEAP_CREATE) {
        memcpy(&older_heap, entry->fields, sizeof older_heap);
        older_heap.flags |= WIRE_HEAP_IS_OLDER;
        notice.heap = (uint32_t)entry->key;
        notice.fields = &older_heap;
    }
    visit(context, &notice);
    visit_ranges(&entry->cores, WIRE_CORE_ADD, notice.heap, visit, context);
}

void live_state_each(const struct live_state *state, notice_visitor *visit, void *context) {
    bool is_inexact = state->lacks_entries || state->committed.is_inexact;
    for (const struct live_entry *entry = state->oldest; entry; entry = entry->newer) {
        visit_entry(entry, visit, context);
        is_inexact = is_inexact || entry->cores.is_inexact;
    }
    visit_ranges(&state->committed, WIRE_COMMIT, 0, visit, context);
    if (is_inexact) {
        struct notice warning = notice_of_lack(
            LACK_OLDER_RANGES, "there were too many heaps, cores or committed ranges before the "
                               "recording began to remember each one exactly");
        visit(context, &warning);
    }
}
