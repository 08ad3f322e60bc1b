#include "record/linux/attach/safe_point.h"

#include "base/os/clock.h"
#include "base/os/file.h"
#include "record/linux/patch/allocator_extent.h"
#include "record/linux/proc_files.h"
#include "record/linux/snapshot/roots/thread_stacks.h"
#include "record/linux/snapshot/roots/thread_storage.h"

#include <elf.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 10, STEP_MICROSECONDS = 200, LEAST_STACK_BYTES = 48 << 10 };
enum { LOCK_IS_CONTENDED = 2, MOST_MAIN_STACK_BYTES = 1 << 30 };

struct search {
    const struct target *target;
    const struct target_module *c_library;
    struct Dwfl *stacks;
    thread_frames frames;
    const struct target_module *own_malloc; // The executable, if it has the allocator...
    struct range_index allocator_code;      // ...and where in it.
};

static void search_free(struct search *search) {
    thread_stacks_close(&search->stacks);
    array_free(&search->frames);
    range_index_free(&search->allocator_code);
}

// libc holds the allocator's locks in no other blocking call: malloc_stats() writes under them.
static bool waits_without_lock(const struct stopped_thread *thread) {
    const struct user_regs_struct *now = &thread->registers;
    bool waits_for_lock = now->orig_rax == SYS_futex && now->rsi == FUTEX_WAIT_PRIVATE &&
                          (uint32_t)now->rdx == LOCK_IS_CONTENDED;
    return stopped_thread_is_blocked(thread) && !waits_for_lock && now->orig_rax != SYS_write &&
           now->orig_rax != SYS_writev;
}

// An allocator, the loader or our own runtime, each known by a symbol that it defines.
static bool may_hold_lock(const struct search *search, const struct target_module *module) {
    static const char *const signs[] = {"malloc", "_r_debug", "memtrace_attach"};
    for (size_t i = 0; module && module != search->c_library && i < COUNT_OF(signs); i++)
        if (target_symbol_in(search->target, module, signs[i]))
            return true;
    return false;
}

// 0 if it cannot be read.
static uint64_t read_entry_addr(pid_t tid) {
    CLEANUP(fd_cleanup) int fd = proc_open(tid, "auxv");
    for (Elf64_auxv_t item; read(fd, &item, sizeof item) == sizeof item;)
        if (item.a_type == AT_ENTRY)
            return item.a_un.a_val;
    return 0;
}

static void find_own_malloc(struct search *search, pid_t pid) {
    CLEANUP(memory_cleanup)
    char *path = memory_format("/proc/%d/task/%d/exe", (int)pid, (int)search->target->memory.tid);
    const struct target_module *executable =
        target_module_at(search->target, read_entry_addr(search->target->memory.tid));
    if (executable && target_symbol_in(search->target, executable, "malloc") &&
        allocator_extent_find(&search->allocator_code, path))
        search->own_malloc = executable;
}

// An allocator's own threads hold its locks in other functions than its entry points, but not while
// they wait, and none is the first thread.
static bool may_be_in_own_malloc(const struct search *search, const struct stopped_thread *thread,
                                 pid_t pid, uint64_t code_addr) {
    return (thread->tid != pid && !waits_without_lock(thread)) ||
           range_index_lowest(&search->allocator_code, code_addr - search->own_malloc->bias);
}

// A fiber's or a goroutine's stack may be tiny, and have nothing to guard its end.
static bool has_stack_room(const struct search *search, const struct stopped_thread *thread,
                           pid_t pid) {
    struct range home = thread_storage_stack(&search->target->memory, thread, pid);
    uint64_t address = thread->registers.rsp;
    return address < home.end && (thread->tid == pid ? home.end - address < MOST_MAIN_STACK_BYTES &&
                                                           address + PAGE_BYTES >= home.start
                                                     : address >= home.start + LEAST_STACK_BYTES);
}

static bool is_safe(struct search *search, const struct stopped_thread *thread, pid_t pid) {
    bool is_in_c_library =
        target_module_at(search->target, thread->registers.rip) == search->c_library;
    if (thread->signal_number || (is_in_c_library && !waits_without_lock(thread)) ||
        !has_stack_room(search, thread, pid))
        return false;
    thread_stacks_unwind(search->stacks, thread, &search->frames);
    const struct target_module *checked = NULL;
    array_each (frame, &search->frames) {
        const struct target_module *module =
            target_module_at(search->target, frame->return_addr - 1);
        bool is_unsafe = module && module == search->own_malloc
                             ? may_be_in_own_malloc(search, thread, pid, frame->return_addr - 1)
                             : module != checked && may_hold_lock(search, module);
        if (frame->was_interrupted || is_unsafe)
            return false;
        checked = module;
    }
    return true;
}

bool safe_point_find(struct stopped_threads *threads, const struct target *target,
                     struct error *err) {
    CLEANUP(search_free)
    struct search search = {.target = target, .c_library = target_c_library(target)};
    find_own_malloc(&search, threads->pid);
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NS_PER_SECOND;
    for (; clock_ns(CLOCK_MONOTONIC) < deadline_ns; usleep(STEP_MICROSECONDS)) {
        CLEANUP(array_cleanup) u32_array tids = {0};
        bool has_found_any = false;
        proc_list_threads(threads->pid, &tids);
        array_each (tid, &tids) {
            if (!stopped_threads_stop_one(threads, (pid_t)*tid, err))
                return false;
            if (threads->all.count == 0)
                continue;
            has_found_any = true;
            search.stacks = search.stacks ? search.stacks : thread_stacks_open(threads);
            if (is_safe(&search, threads->all.items, threads->pid))
                return true;
            stopped_threads_free(threads);
        }
        if (!has_found_any)
            return error_set(err, "it has ended");
    }
    error_set(err, "for %d s, no thread was outside libc, the allocator and signal handlers",
              PATIENCE_SECONDS);
    return error_add_hint(err, "try again, or start it with `memtrace record -- PROGRAM`");
}
