#include "runtime/linux/process/attach.h"

#include "runtime/api/global_live_state.h"
#include "runtime/api/sender.h"

#include "runtime/linux/hints.h"
#include "runtime/linux/os.h"
#include "runtime/linux/process/children.h"
#include "runtime/linux/process/connect.h"
#include "runtime/linux/process/crash_watch.h"
#include "runtime/linux/variant.h"
#include "runtime/patch/patches.h"
#include "runtime/tracer/control.h"
#include "runtime/tracer/tracer.h"

#include <sys/prctl.h>

static void prepare(void *context) {
    struct pool_view *view = context;
    // A thread may still be finishing a record in the last pool, so that stays mapped.
    if (tracer.is_attached)
        connect_blank_pool(tracer.view);
    atomic_store(&view->pool->problem, tracer_prepare(view));
}

static void begin(void *unused) {
    (void)unused;
    hints_start(tracer.pool);
    global_live_state_begin_recording(RECORDING_IS_NEW);
}

static void patch(void *has_malloc) {
    *(bool *)has_malloc = patches_start(false);
}

static void join(struct pool_view *view) {
    struct pool *pool = view->pool;
    if (sender_is_running() || (tracer_is_own_process() && tracer_has_reader())) {
        atomic_store(&pool->problem, POOL_PROBLEM_BUSY);
        return;
    }
    if (tracer_is_recording())
        tracer_stop(POOL_PROBLEM_NONE);
    patches_stop();
    loader_with_fixed_list(prepare, view);
    if (atomic_load(&pool->problem) != POOL_PROBLEM_NONE)
        return;
    children_set_recorder(pool->settings.recorder_address, pool->settings.runtime_path);
    tracer.is_joined = tracer.is_attached = true;
    bool is_interposed = variant_install_hooks(true);
    tracer.records_malloc = true;
    loader_with_fixed_list(begin, NULL);
    if (tracer.after_attach)
        tracer.after_attach();
    if (is_interposed && SYSCALL(SYS_prctl, PR_GET_SECCOMP) <= 0)
        crash_watch_start();
    bool is_patched = false;
    loader_with_fixed_list(patch, &is_patched);
    if (!is_interposed && !is_patched) {
        tracer.records_malloc = false;
        atomic_store(&pool->problem, POOL_PROBLEM_OWN_MALLOC);
    }
}

void attach_change(int pool_fd) {
    struct pool_view *view = pool_fd >= 0 ? connect_map_pool(pool_fd) : NULL;
    if (view && view->pool->settings.version == POOL_VERSION) {
        join(view);
    } else if (pool_fd < 0 && tracer.is_attached && !tracer_has_reader()) {
        tracer_stop(POOL_PROBLEM_NONE);
        tracer.is_joined = false;
        patches_stop();
        crash_watch_stop();
        variant_remove_hooks();
        children_set_recorder("", "");
    }
}
