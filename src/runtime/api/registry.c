#include "runtime/api/registry.h"

#include "runtime/api/range_list.h"
#include "runtime/api/storage.h"

#include <string.h>

enum { BUCKETS = 16384, LOCK_SPINS = 200, LOCK_NAP_NS = 20000 };

// A heap or a reservation.
struct entry {
    struct entry *older, *newer, *same_bucket;
    enum wire_kind kind; // Of the notice that made it.
    uint64_t key;        // The heap's number, or the reservation's address.
    uint64_t fields[2];
    struct range_list cores;
    size_t name_length;
    char name[];
};

// When memory runs out, things are left out of it: only a later recording misses them.
static struct {
    struct storage storage;
    struct entry *oldest, *newest;
    struct range_list committed;
    struct entry *buckets[BUCKETS];
} registry;

static atomic_bool is_locked;

static void lock(void) {
    for (unsigned tries = 0; atomic_exchange(&is_locked, true); tries++)
        if (tries > LOCK_SPINS)
            os_sleep(LOCK_NAP_NS);
}

// Holding the lock across fork() could deadlock with an allocator's own fork handlers.
void registry_after_fork(void) {
    if (atomic_exchange(&is_locked, false))
        memset(&registry, 0, sizeof registry);
}

static struct entry **place_of(enum wire_kind kind, uint64_t key) {
    struct entry **place = &registry.buckets[(key * 0x9e3779b97f4a7c15u >> 40) % BUCKETS];
    while (*place && ((*place)->kind != kind || (*place)->key != key))
        place = &(*place)->same_bucket;
    return place;
}

static void remove_entry(enum wire_kind kind, uint64_t key) {
    struct entry **place = place_of(kind, key), *entry = *place;
    if (!entry)
        return;
    *place = entry->same_bucket;
    *(entry->older ? &entry->older->newer : &registry.oldest) = entry->newer;
    *(entry->newer ? &entry->newer->older : &registry.newest) = entry->older;
    if (kind == WIRE_RESERVE)
        range_list_remove(&registry.committed, &registry.storage, entry->fields[0],
                          entry->fields[1]);
    range_list_free(&entry->cores, &registry.storage);
    storage_give_back(&registry.storage, entry, sizeof *entry + entry->name_length);
}

static void add_entry(const struct notice *notice, uint64_t key) {
    remove_entry(notice->kind, key);
    struct text name = notice->texts[0];
    struct entry *entry = storage_take(&registry.storage, sizeof *entry + name.length);
    if (!entry)
        return;
    *entry = (struct entry){.older = registry.newest,
                            .kind = notice->kind,
                            .key = key,
                            .fields = {notice->fields[0], notice->fields[1]},
                            .name_length = name.length};
    memcpy(entry->name, name.start, name.length);
    *(registry.newest ? &registry.newest->newer : &registry.oldest) = entry;
    registry.newest = *place_of(notice->kind, key) = entry;
}

static void change_ranges(const struct notice *notice) {
    struct entry *heap = *place_of(WIRE_HEAP_CREATE, notice->heap);
    struct range_list *ranges = !notice->heap ? &registry.committed : heap ? &heap->cores : NULL;
    if (ranges && (notice->kind == WIRE_CORE_ADD || notice->kind == WIRE_COMMIT))
        range_list_add(ranges, &registry.storage, notice->fields[0], notice->fields[1]);
    else if (ranges)
        range_list_remove(ranges, &registry.storage, notice->fields[0], notice->fields[1]);
}

void registry_change(const struct notice *notice) {
    lock();
    if (notice->kind == WIRE_HEAP_CREATE)
        add_entry(notice, notice->heap);
    else if (notice->kind == WIRE_HEAP_DESTROY)
        remove_entry(WIRE_HEAP_CREATE, notice->heap);
    else if (notice->kind == WIRE_RESERVE)
        add_entry(notice, notice->fields[0]);
    else if (notice->kind == WIRE_RELEASE)
        remove_entry(WIRE_RESERVE, notice->fields[0]);
    else
        change_ranges(notice);
    bool is_recording = session_is_recording();
    atomic_store(&is_locked, false);
    if (is_recording)
        notice_send(thread_current(), notice);
}

static void send_ranges(struct thread *thread, enum wire_kind kind, uint32_t heap,
                        const struct range_list *ranges) {
    for (size_t i = 0; i < ranges->count; i++)
        notice_send(thread, &(struct notice){kind,
                                             RECORD_REQUIRED,
                                             heap,
                                             2,
                                             {ranges->items[i].start,
                                              ranges->items[i].end - ranges->items[i].start}});
}

static void send_all(struct thread *thread) {
    if (session.records_malloc)
        notice_send(thread, &(struct notice){WIRE_HEAP_CREATE,
                                             RECORD_REQUIRED,
                                             0,
                                             2,
                                             {WIRE_PARENT_NONE, WIRE_HEAP_IS_OLDER},
                                             {text_of("", 0)}});
    for (const struct entry *entry = registry.oldest; entry; entry = entry->newer) {
        bool is_heap = entry->kind == WIRE_HEAP_CREATE;
        uint32_t heap = is_heap ? (uint32_t)entry->key : 0;
        notice_send(thread,
                    &(struct notice){
                        entry->kind,
                        RECORD_REQUIRED,
                        heap,
                        2,
                        {entry->fields[0], entry->fields[1] | (is_heap ? WIRE_HEAP_IS_OLDER : 0)},
                        {{entry->name, entry->name_length}}});
        send_ranges(thread, WIRE_CORE_ADD, heap, &entry->cores);
    }
    send_ranges(thread, WIRE_COMMIT, 0, &registry.committed);
}

void registry_begin_session(void) {
    lock();
    session_begin(send_all);
    atomic_store(&is_locked, false);
}
