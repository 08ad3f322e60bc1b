#include "wire/pool.h"

#include "wire/system.h"

const char *pool_problem_text(uint32_t problem) {
    switch (problem) {
    case POOL_PROBLEM_NONE:
    case POOL_PROBLEM_OWN_MALLOC:
        return NULL;
    case POOL_PROBLEM_UNKNOWN_LIBC:
        return "the program's libc is not a glibc that memtrace knows";
    case POOL_PROBLEM_NO_MEMORY:
        return "the program had no address space left for the runtime; raise `ulimit -v`";
    case POOL_PROBLEM_STALLED:
        return "the recorder fell too far behind; raise --max-wait";
    case POOL_PROBLEM_TOO_MANY_MODULES:
        return "the program has more than 16384 modules loaded";
    case POOL_PROBLEM_BUSY:
        return "the process is being recorded already";
    default:
        return "the program wrote over the recorder's buffers";
    }
}

uint32_t pool_allowed_buffers(uint64_t most_bytes) {
    uint64_t count = system_spare_bytes() / POOL_BUFFER_BYTES;
    count = count < POOL_MIN_BUFFERS ? POOL_MIN_BUFFERS : count;
    count = count > POOL_MAX_BUFFERS ? POOL_MAX_BUFFERS : count;
    count -= count % POOL_SEGMENT_BUFFERS;
    while (count && pool_size_bytes(count) > most_bytes)
        count -= POOL_SEGMENT_BUFFERS;
    return (uint32_t)count;
}

struct pool_loss pool_take_loss(struct pool *pool, uint64_t *events_seen) {
    struct pool_drops *drops = &pool->drops;
    uint64_t count = atomic_load(&drops->count);
    if (count <= *events_seen)
        return (struct pool_loss){0};
    struct pool_loss loss = {.events = count - *events_seen,
                             .first_stamp = atomic_load(&drops->first_stamp),
                             .last_stamp = atomic_load(&drops->last_stamp)};
    atomic_store(&drops->count_seen, count);
    *events_seen = count;
    return loss;
}
