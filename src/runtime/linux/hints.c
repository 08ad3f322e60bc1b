// The recorder reads the tables only while every thread is stopped outside the hooks. So the
// atomics here order nothing: they just keep two threads from taking one place.
#include "runtime/linux/hints.h"

#include "runtime/linux/libc_descriptor.h"
#include "runtime/linux/modules/loader.h"
#include "runtime/linux/os.h"
#include "runtime/linux/static_program.h"
#include "runtime/tracer/tracer.h"
#include "wire/linux/own_mappings.h"

bool hints_are_wanted;
_Atomic uintptr_t hints_known_callers[HINTS_KNOWN_CALLERS];

static struct snapshot_hints hints;

static struct hint *table_of(size_t table) {
    uint64_t address = atomic_load(&hints.table_addrs[table]);
    if (address)
        return (struct hint *)address;
    struct hint *made = system_map(hint_table_bytes(table));
    if (!made ||
        atomic_compare_exchange_strong(&hints.table_addrs[table], &address, (uintptr_t)made))
        return made;
    system_unmap(made, hint_table_bytes(table));
    return (struct hint *)address;
}

void hints_start(struct pool *pool) {
    pool->snapshots.hints_addr = (uintptr_t)&hints;
    hints_are_wanted = pool->settings.takes_snapshots && !pool->settings.sample_bytes;
    // Now, since a sandbox may forbid it later.
    if (hints_are_wanted)
        table_of(0);
    hints.descriptor = libc_descriptor_layout();
    hints.executable_addr = os_auxiliary_value(AT_PHDR);
    hints.own_mappings_addr = (uintptr_t)own_mappings_table();
    if (static_program_is_running())
        hints.main_arena_addr = (uintptr_t)static_program_symbol("main_arena");
    hints.default_suppressions_addr =
        (uintptr_t)loader_find(loader_first_module(), "__lsan_default_suppressions").address;
}

void hints_after_fork(struct pool *pool) {
    pool->snapshots.hints_addr = (uintptr_t)&hints;
}

void hints_note_python(struct python_hints python) {
    hints.python = python;
}

// Adds it, with the value 0, if it is new. NULL if there is no room.
static struct hint *find_or_add(enum hint_kind kind, uint64_t subject) {
    uint64_t key = hint_key(kind, subject);
    uint64_t hash = key * 0x9e3779b97f4a7c15u >> 32;
    for (size_t table = 0; table < HINT_TABLE_COUNT; table++) {
        struct hint *bucket = table_of(table);
        if (!bucket)
            break;
        bucket += hash % hint_table_buckets(table) * HINTS_IN_BUCKET;
        for (struct hint *hint = bucket; hint < bucket + HINTS_IN_BUCKET; hint++) {
            uint64_t found = atomic_load(&hint->key);
            if (!found && atomic_compare_exchange_strong(&hint->key, &found, key))
                return hint;
            if (found == key)
                return hint;
        }
    }
    return NULL;
}

void hints_note_usable_size(const void *block, size_t usable_bytes, bool has_size_classes) {
    uintptr_t address = (uintptr_t)block;
    struct hint *hint = hints_are_wanted && block
                            ? find_or_add(HINT_USABLE_IN_PAGE, address - address % HINT_PAGE_BYTES)
                            : NULL;
    if (!hint)
        return;
    // The greatest size stays, unless the page has gone to a smaller class. An aligned block may
    // start inside its place, and then falls short of its class by less than its alignment.
    uintptr_t alignment = address & -address;
    for (uint64_t known = atomic_load(&hint->value);
         usable_bytes > known || (has_size_classes && known - usable_bytes >= alignment);)
        if (atomic_compare_exchange_weak(&hint->value, &known, usable_bytes))
            break;
}

static void set_once(enum hint_kind kind, uint64_t subject, uint64_t value) {
    struct hint *hint = find_or_add(kind, subject);
    if (hint && !atomic_load(&hint->value))
        atomic_store(&hint->value, value);
}

void hints_note_size_class(size_t size_bytes, size_t usable_bytes) {
    if (hints_are_wanted && usable_bytes > size_bytes && size_bytes < CPU_ADDRESS_SPACE_BYTES)
        set_once(HINT_USABLE_FOR_SIZE, size_bytes, usable_bytes);
}

SLOW_PATH void hints_add_function(uintptr_t return_addr, const char *name) {
    set_once(HINT_FUNCTION_CALLED, cpu_plain_address(return_addr), (uintptr_t)name);
    _Atomic uintptr_t *known = &hints_known_callers[return_addr % HINTS_KNOWN_CALLERS];
    if (*tracer.can_skip_ordering || !atomic_load_explicit(known, memory_order_relaxed))
        atomic_store_explicit(known, return_addr, memory_order_relaxed);
}
