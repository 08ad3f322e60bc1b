#include "wire/linux/reserve.h"

#include "wire/system.h"

#include <unistd.h>

// Enough for the tables of every busy thread, and for a few of the deepest stacks.
enum { MOST_BYTES = 16 << 20, SHARE_OF_LIMIT = 64 };

static char *_Atomic reserve;
static _Atomic size_t reserve_bytes, page_bytes, taken_bytes;

void reserve_make(void) {
    if (atomic_load(&reserve))
        return;
    uint64_t allowed_bytes = system_address_limit_bytes() / SHARE_OF_LIMIT;
    size_t size_bytes = allowed_bytes < MOST_BYTES ? (size_t)allowed_bytes : MOST_BYTES;
    atomic_store(&page_bytes, (size_t)getpagesize());
    // Threads that come here at once agree on the first one's size.
    atomic_compare_exchange_strong(&reserve_bytes, &(size_t){0}, size_bytes);
    char *made = system_map(atomic_load(&reserve_bytes));
    if (made && !atomic_compare_exchange_strong(&reserve, &(char *){NULL}, made))
        system_unmap(made, atomic_load(&reserve_bytes));
}

void *reserve_take(size_t size_bytes) {
    char *start = atomic_load(&reserve);
    if (!start)
        return NULL;
    size_t page = atomic_load(&page_bytes), wanted = (size_bytes + page - 1) / page * page;
    size_t taken = atomic_load(&taken_bytes);
    do {
        // The whole of it is another thread's attempt to make one.
        if (wanted >= atomic_load(&reserve_bytes) - taken)
            return NULL;
    } while (!atomic_compare_exchange_weak(&taken_bytes, &taken, taken + wanted));
    return start + taken;
}
