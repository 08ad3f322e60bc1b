#include "record/linux/children/fork_claims.h"

#include "base/os/clock.h"
#include "record/linux/image/image.h"

// A child asks as its first act, so after this the fork has failed or the child cannot reach us.
static const uint64_t UNCLAIMED_NS = 3 * NS_PER_SECOND;

void fork_claim_make(struct image *child, struct image *parent) {
    if (parent->takes_no_claims || !parent->started_unix_ns)
        return;
    atomic_fetch_add(&parent->host.pool->forks_met, 1);

    child->claim = memory_zeroed(1, sizeof *child->claim);
    *child->claim = (struct fork_claim){child->arrival.fork_number, CLAIM_HELD, parent};
    array_push(&parent->claims, child->claim);
    // With its parent's time, the blocks keep their ages.
    child->clock = parent->first_reading;
    child->started_unix_ns = parent->started_unix_ns;
}

struct inheritance *fork_claim_take(struct image *child) {
    struct family *family = child->family;
    CLEANUP(memory_cleanup) struct fork_claim *claim = TAKE(child->claim);
    if (!claim)
        return NULL;
    pthread_mutex_lock(&family->mutex);
    if (claim->state == CLAIM_HELD) {
        claim->state = CLAIM_WANTED;
        image_wake(claim->parent);
    }
    while (claim->state != CLAIM_SETTLED)
        pthread_cond_wait(&family->claim_settled, &family->mutex);
    pthread_mutex_unlock(&family->mutex);
    return claim->inheritance;
}

void fork_claim_drop(struct image *child) {
    struct fork_claim *claim = TAKE(child->claim);
    pthread_mutex_lock(&child->family->mutex);
    if (claim && claim->state == CLAIM_HELD) {
        claim->state = CLAIM_DROPPED;
        image_wake(claim->parent);
    } else {
        free(claim);
    }
    pthread_mutex_unlock(&child->family->mutex);
}

static struct fork_claim *take_decided(struct image *parent) {
    pthread_mutex_lock(&parent->family->mutex);
    struct fork_claim *found = NULL;
    array_each (claim, &parent->claims) {
        if ((*claim)->state != CLAIM_HELD) {
            found = *claim;
            *claim = parent->claims.items[--parent->claims.count];
            break;
        }
    }
    pthread_mutex_unlock(&parent->family->mutex);
    return found;
}

// For one whose children will not all be counted.
static void end_waiting(struct image *parent) {
    if (parent->host.pool)
        atomic_store(&parent->host.pool->forks_met, INT64_MAX);
}

static bool is_claimed(struct image *parent, uint64_t number) {
    bool is_found = false;
    pthread_mutex_lock(&parent->family->mutex);
    array_each (claim, &parent->claims)
        is_found |= (*claim)->number == number;
    pthread_mutex_unlock(&parent->family->mutex);
    return is_found;
}

static void drop_unclaimed(struct image *parent) {
    struct interpreter *interpreter = &parent->recording.interpreter;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC) - parent->clock.start_ns;
    for (size_t i = interpreter->forks.count; i-- > 0;) {
        const struct fork_point *point = &interpreter->forks.items[i];
        if (now_ns - point->time_ns > UNCLAIMED_NS && !is_claimed(parent, point->number)) {
            atomic_fetch_or(&parent->host.pool->unfollowed, 1u << POOL_UNFOLLOWED_NO_WAY);
            end_waiting(parent);
            fork_point_drop(interpreter, point->number);
        }
    }
}

bool fork_claims_serve(struct image *parent) {
    struct recording *recording = &parent->recording;
    for (struct fork_claim *claim; (claim = take_decided(parent));) {
        recording_catch_up(recording);
        if (claim->state == CLAIM_DROPPED) {
            fork_point_drop(&recording->interpreter, claim->number);
            free(claim);
            continue;
        }
        claim->inheritance = inheritance_create(&recording->interpreter, claim->number);
        pthread_mutex_lock(&parent->family->mutex);
        claim->state = CLAIM_SETTLED;
        pthread_cond_broadcast(&parent->family->claim_settled);
        pthread_mutex_unlock(&parent->family->mutex);
    }
    drop_unclaimed(parent);
    return recording->interpreter.forks.count != 0;
}

void fork_claims_close(struct image *parent) {
    pthread_mutex_lock(&parent->family->mutex);
    parent->takes_no_claims = true;
    end_waiting(parent);
    array_each (claim, &parent->claims) {
        if ((*claim)->state == CLAIM_DROPPED)
            free(*claim);
        else
            (*claim)->state = CLAIM_SETTLED;
    }
    array_free(&parent->claims);
    pthread_cond_broadcast(&parent->family->claim_settled);
    pthread_mutex_unlock(&parent->family->mutex);
}
