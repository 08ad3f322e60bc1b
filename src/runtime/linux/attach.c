#include "runtime/linux/attach.h"

#include "runtime/api/registry.h"
#include "runtime/linux/connect.h"
#include "runtime/linux/os.h"
#include "runtime/linux/variant.h"
#include "runtime/sender.h"
#include "runtime/session.h"

static void prepare(void *pool) {
    // A thread may still be finishing a record in the last pool, so that stays mapped.
    if (session.is_attached)
        os_blank_mapping(session.pool, session.pool_bytes);
    atomic_store(&((struct pool *)pool)->problem, session_prepare(pool));
}

static void begin(void *unused) {
    (void)unused;
    registry_begin_session(SESSION_IS_NEW);
}

static void join(struct pool *pool) {
    if (sender_is_running() || (session_is_own_process() && session_has_reader())) {
        atomic_store(&pool->problem, POOL_PROBLEM_BUSY);
        return;
    }
    if (session_is_recording())
        session_stop(POOL_PROBLEM_NONE);
    loader_with_fixed_list(prepare, pool);
    if (atomic_load(&pool->problem) != POOL_PROBLEM_NONE)
        return;
    session.is_joined = session.is_attached = true;
    session.records_malloc = variant_install_hooks(true);
    loader_with_fixed_list(begin, NULL);
    if (!session.records_malloc)
        atomic_store(&pool->problem, POOL_PROBLEM_OWN_MALLOC);
}

void attach_change(int pool_fd) {
    struct pool *pool = pool_fd >= 0 ? connect_map_pool(pool_fd) : NULL;
    if (pool && pool->settings.version == POOL_VERSION) {
        join(pool);
    } else if (pool_fd < 0 && session.is_attached && !session_has_reader()) {
        session_stop(POOL_PROBLEM_NONE);
        session.is_joined = false;
        variant_remove_hooks();
    }
}
