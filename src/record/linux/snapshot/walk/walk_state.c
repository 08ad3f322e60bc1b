#include "record/linux/snapshot/walk/walk_state.h"

#include <inttypes.h>
#include <string.h>

// A stray pointer must not make us read a device, wake a fault handler or page a file in.
static bool may_read(const struct walk *walk, uint64_t address) {
    const struct memory_area *area = process_memory_area(walk->source.memory, address);
    return area && area->has_written_pages && !area->is_shared && !area->has_fault_handler &&
           area->kind != AREA_DEVICE;
}

uint64_t walk_word(struct walk *walk, uint64_t address) {
    if (!walk->reads_left)
        return 0;
    walk->reads_left--;
    bool is_cached = page_round_down(address) == walk->cache.page_addr;
    if (address % sizeof(uint64_t) || (!is_cached && !may_read(walk, address)))
        return 0;
    return page_cache_word(&walk->cache, address);
}

void walk_read(struct walk *walk, uint64_t address, void *data, size_t size_bytes) {
    for (size_t done = 0; done < size_bytes; done += sizeof(uint64_t)) {
        uint64_t word = walk_word(walk, address + done);
        memcpy((char *)data + done, &word, min_u64(sizeof word, size_bytes - done));
    }
}

bool walk_fail(const struct walk *walk, uint64_t address, const char *flaw) {
    error_set(walk->err, "its heap is not sound: at 0x%" PRIx64 ", %s", address, flaw);
    return error_add_hint(walk->err,
                          "try again, in case a thread was changing it; if that stays, the program "
                          "has overwritten it, and only a recording from its start can tell more");
}
