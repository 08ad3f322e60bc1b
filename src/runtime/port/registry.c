#include "runtime/port/registry.h"

// Entries lie one after the other, oldest first, each with its name in the slots that follow it.
struct entry {
    uint64_t first, second; // A heap's parent and flags, or a range's start and size.
    uint32_t heap;
    uint16_t kind, name_bytes;
};

static struct {
    size_t count;
    bool has_overflowed;
    struct entry slots[MEMTRACE_PORT_REGISTRY_BYTES / sizeof(struct entry)];
} registry;

static size_t slots_for(size_t name_bytes) {
    size_t count = 1;
    for (size_t room = 0; room < name_bytes; room += sizeof(struct entry))
        count++;
    return count;
}

static void add(const struct entry *entry, const char *name) {
    size_t slots = slots_for(entry->name_bytes);
    if (registry.count + slots > sizeof registry.slots / sizeof *registry.slots) {
        registry.has_overflowed = true;
        return;
    }
    registry.slots[registry.count] = *entry;
    if (name)
        memcpy(&registry.slots[registry.count + 1], name, entry->name_bytes);
    registry.count += slots;
}

static void drop(size_t index) {
    size_t slots = slots_for(registry.slots[index].name_bytes);
    registry.count -= slots;
    for (; index < registry.count; index++)
        registry.slots[index] = registry.slots[index + slots];
}

static size_t next(size_t index) {
    return index + slots_for(registry.slots[index].name_bytes);
}

// Takes the range out of the entries of its kind and heap.
static void cut_out(const struct entry *range) {
    uint64_t end = range->first + range->second;
    for (size_t index = 0; index < registry.count;) {
        struct entry *old = &registry.slots[index], after = *old;
        uint64_t old_end = old->first + old->second;
        if (old->kind != range->kind || old->heap != range->heap || old_end <= range->first ||
            old->first >= end) {
            index = next(index);
            continue;
        }
        if (old->first < range->first)
            old->second = range->first - old->first;
        else
            drop(index);
        after.first = end;
        after.second = old_end - end;
        if (old_end > end)
            add(&after, NULL);
    }
}

// A heap that grows by sbrk stays one entry.
static void add_range(const struct entry *range) {
    for (size_t index = 0; index < registry.count; index = next(index)) {
        struct entry *old = &registry.slots[index];
        if (old->kind == range->kind && old->heap == range->heap &&
            old->first + old->second == range->first) {
            old->second += range->second;
            return;
        }
    }
    add(range, NULL);
}

static void release(uint64_t address) {
    for (size_t index = 0; index < registry.count; index = next(index)) {
        struct entry reserved = registry.slots[index];
        if (reserved.kind == PORT_RESERVE && reserved.first == address) {
            drop(index);
            reserved.kind = PORT_COMMIT;
            cut_out(&reserved);
            return;
        }
    }
}

static void destroy(uint32_t heap) {
    for (size_t index = 0; index < registry.count;) {
        if (registry.slots[index].heap == heap)
            drop(index);
        else
            index = next(index);
    }
}

void registry_apply(const struct port_call *call) {
    enum port_kind kind = call->kind;
    struct entry entry = {.first = call->numbers[0],
                          .second = call->numbers[1],
                          .heap = call->heap,
                          .kind = (uint16_t)kind};
    if (kind == PORT_RELEASE || kind == PORT_RESERVE)
        release(entry.first);
    if (kind == PORT_HEAP_CREATE || kind == PORT_RESERVE) {
        entry.name_bytes = (uint16_t)call->texts->length;
        add(&entry, call->texts->start);
    } else if (kind == PORT_HEAP_DESTROY) {
        destroy(call->heap);
    } else if (entry.second && (kind == PORT_CORE_ADD || kind == PORT_CORE_REMOVE ||
                                kind == PORT_COMMIT || kind == PORT_DECOMMIT)) {
        entry.kind = call->heap ? PORT_CORE_ADD : PORT_COMMIT;
        if (entry.first + entry.second < entry.first)
            entry.second = ~entry.first;
        cut_out(&entry);
        if (kind == entry.kind)
            add_range(&entry);
    }
}

void registry_each(void (*visit)(const struct port_call *call)) {
    for (size_t index = 0; index < registry.count; index = next(index)) {
        const struct entry *entry = &registry.slots[index];
        struct text name = {.start = (const char *)(entry + 1), .length = entry->name_bytes};
        visit(&(struct port_call){.kind = (enum port_kind)entry->kind,
                                  .heap = entry->heap,
                                  .numbers = {entry->first, entry->second},
                                  .texts = &name});
    }
}

bool registry_has_offsets(uint32_t heap) {
    for (size_t index = 0; index < registry.count; index = next(index))
        if (registry.slots[index].heap == heap && registry.slots[index].kind == PORT_HEAP_CREATE)
            return registry.slots[index].second & WIRE_HEAP_IS_OFFSETS;
    return false;
}

bool registry_has_overflowed(void) {
    return registry.has_overflowed;
}
