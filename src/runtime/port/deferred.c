#include "runtime/port/deferred.h"

#include "runtime/port/shared_word.h"

enum { SLOTS = MEMTRACE_PORT_DEFERRED_CALLS };

_Static_assert(SLOTS > 0 && (SLOTS & (SLOTS - 1)) == 0, "a power of two, since the counts wrap");

static struct {
    shared_word reserved, taken, losses;
    shared_word is_ready[SLOTS];
    struct port_call calls[SLOTS];
} queue;

static bool add_if_room(const struct port_call *call) {
    uint32_t place;
    do {
        // In this order, the count that is taken cannot pass the one that is reserved.
        uint32_t taken = shared_load(&queue.taken);
        place = shared_load(&queue.reserved);
        if (place - taken >= SLOTS)
            return false;
    } while (!shared_replace(&queue.reserved, place, place + 1));
    queue.calls[place % SLOTS] = *call;
    shared_store(&queue.is_ready[place % SLOTS], true); // For deferred_is_waiting().
    return true;
}

void deferred_add(const struct port_call *call) {
    if (!call->texts && add_if_room(call))
        return;
    uint32_t losses;
    do
        losses = shared_load(&queue.losses);
    while (!shared_replace(&queue.losses, losses, losses + 1));
}

bool deferred_is_waiting(void) {
    return shared_load(&queue.is_ready[shared_load(&queue.taken) % SLOTS]);
}

bool deferred_take(struct port_call *call) {
    if (!deferred_is_waiting())
        return false;
    uint32_t place = shared_load(&queue.taken);
    *call = queue.calls[place % SLOTS];
    shared_store(&queue.is_ready[place % SLOTS], false);
    shared_store(&queue.taken, place + 1); // For add_if_room().
    return true;
}

uint32_t deferred_take_losses(void) {
    uint32_t losses;
    do
        losses = shared_load(&queue.losses);
    while (losses && !shared_replace(&queue.losses, losses, 0));
    return losses;
}
