#include "runtime/send/standing.h"

#include <string.h>

// A module, a heap or a reservation.
struct standing_entry {
    struct standing_entry *older, *newer, *same_bucket;
    enum wire_kind kind; // Of the record that made it.
    uint64_t key;        // A heap's number, or an address.
    uint64_t fields[2];
    struct range_list cores;
    size_t rest_bytes;
    char rest[];
};

static struct standing_entry **place_of(struct standing *standing, enum wire_kind kind,
                                        uint64_t key) {
    struct standing_entry **place =
        &standing->buckets[(key * 0x9e3779b97f4a7c15u >> 40) % STANDING_BUCKETS];
    while (*place && ((*place)->kind != kind || (*place)->key != key))
        place = &(*place)->same_bucket;
    return place;
}

static void remove_entry(struct standing *standing, enum wire_kind kind, uint64_t key) {
    struct standing_entry **place = place_of(standing, kind, key), *entry = *place;
    if (!entry)
        return;
    *place = entry->same_bucket;
    *(entry->older ? &entry->older->newer : &standing->oldest) = entry->newer;
    *(entry->newer ? &entry->newer->older : &standing->newest) = entry->older;
    if (kind == WIRE_RESERVE)
        range_list_remove(&standing->committed, &standing->storage, entry->fields[0],
                          entry->fields[1]);
    range_list_free(&entry->cores, &standing->storage);
    storage_give_back(&standing->storage, entry, sizeof *entry + entry->rest_bytes);
}

static void add_entry(struct standing *standing, const struct standing_record *record,
                      uint64_t key) {
    remove_entry(standing, record->kind, key);
    struct standing_entry *entry =
        storage_take(&standing->storage, sizeof *entry + record->rest_bytes);
    if (!entry)
        return;
    *entry = (struct standing_entry){.older = standing->newest,
                                     .kind = record->kind,
                                     .key = key,
                                     .fields = {record->fields[0], record->fields[1]},
                                     .rest_bytes = record->rest_bytes};
    memcpy(entry->rest, record->rest, record->rest_bytes);
    *(standing->newest ? &standing->newest->newer : &standing->oldest) = entry;
    standing->newest = *place_of(standing, record->kind, key) = entry;
}

static void change_ranges(struct standing *standing, const struct standing_record *record) {
    struct standing_entry *heap = *place_of(standing, WIRE_HEAP_CREATE, record->heap);
    struct range_list *ranges = record->kind >= WIRE_COMMIT ? &standing->committed
                                : heap                      ? &heap->cores
                                                            : NULL;
    if (ranges && (record->kind == WIRE_CORE_ADD || record->kind == WIRE_COMMIT))
        range_list_add(ranges, &standing->storage, record->fields[0], record->fields[1]);
    else if (ranges)
        range_list_remove(ranges, &standing->storage, record->fields[0], record->fields[1]);
}

void standing_apply(struct standing *standing, const struct standing_record *record) {
    enum wire_kind kind = record->kind;
    if (kind == WIRE_HEAP_CREATE)
        add_entry(standing, record, record->heap);
    else if (kind == WIRE_HEAP_DESTROY)
        remove_entry(standing, WIRE_HEAP_CREATE, record->heap);
    else if (kind == WIRE_RESERVE || kind == WIRE_MODULE_LOAD)
        add_entry(standing, record, record->fields[0]);
    else if (kind == WIRE_RELEASE || kind == WIRE_MODULE_UNLOAD)
        remove_entry(standing, kind == WIRE_RELEASE ? WIRE_RESERVE : WIRE_MODULE_LOAD,
                     record->fields[0]);
    else if (kind == WIRE_CORE_ADD || kind == WIRE_CORE_REMOVE || kind == WIRE_COMMIT ||
             kind == WIRE_DECOMMIT)
        change_ranges(standing, record);
}

void standing_clear(struct standing *standing) {
    while (standing->oldest)
        remove_entry(standing, standing->oldest->kind, standing->oldest->key);
    standing->committed.count = 0;
}

static void each_range(const struct range_list *ranges, struct standing_record record,
                       void (*visit)(void *, const struct standing_record *), void *context) {
    for (size_t i = 0; i < ranges->count; i++) {
        record.fields[0] = ranges->items[i].start;
        record.fields[1] = ranges->items[i].end - ranges->items[i].start;
        visit(context, &record);
    }
}

void standing_each(const struct standing *standing,
                   void (*visit)(void *context, const struct standing_record *record),
                   void *context) {
    for (const struct standing_entry *entry = standing->oldest; entry; entry = entry->newer) {
        bool is_heap = entry->kind == WIRE_HEAP_CREATE;
        uint32_t heap = is_heap ? (uint32_t)entry->key : 0;
        uint64_t second = entry->fields[1] | (is_heap ? WIRE_HEAP_IS_OLDER : 0);
        visit(context,
              &(struct standing_record){
                  entry->kind, heap, {entry->fields[0], second}, entry->rest, entry->rest_bytes});
        each_range(&entry->cores, (struct standing_record){WIRE_CORE_ADD, heap}, visit, context);
    }
    each_range(&standing->committed, (struct standing_record){WIRE_COMMIT}, visit, context);
}
