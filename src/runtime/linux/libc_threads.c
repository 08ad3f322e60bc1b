// What libc knows of its threads.
#include "runtime/linux/libc_descriptor.h"
#include "runtime/linux/modules/loader.h"
#include "runtime/linux/modules/modules.h"
#include "runtime/linux/os.h"
#include "runtime/linux/static_program.h"
#include "wire/linux/musl_layout.h"

ptrdiff_t cpu_tid_offset;

// A pthread_t is the descriptor's address, and the thread pointer lies at its start or at its end.
static ptrdiff_t pointer_offset(void) {
    return (ptrdiff_t)(cpu_thread_pointer() - (uintptr_t)pthread_self());
}

static uint32_t try_tid_offset(size_t offset) {
    cpu_tid_offset = (ptrdiff_t)offset - pointer_offset();
    return cpu_thread_mark(cpu_thread_pointer());
}

// A static program may have no symbol that says which libc it has, so the descriptor tells.
static bool find_tid_offset(void) {
    struct glibc_descriptor_layout layout = libc_descriptor_layout();
    if (!layout.size_bytes &&
        try_tid_offset(offsetof(struct musl_descriptor, tid)) == os_thread_id())
        return true;
    size_t offset = layout.size_bytes ? layout.tid_offset : GLIBC_OLD_TID_OFFSET;
    if (loader_is_musl() || !os_is_readable((uintptr_t)pthread_self() + offset))
        return false;
    // Before glibc 2.34 it stays 0 until libpthread starts. Only a static one tells its layout.
    uint32_t tid = try_tid_offset(offset);
    return tid == os_thread_id() ||
           (tid == 0 && (!layout.size_bytes || static_program_is_running()));
}

enum pool_problem os_prepare(bool is_new_process) {
    // Other threads may be reading the offset during a later recording.
    static bool has_offset;
    has_offset = has_offset || find_tid_offset();
    if (!has_offset)
        return POOL_PROBLEM_UNKNOWN_LIBC;
    if (is_new_process)
        modules_after_fork();
    return POOL_PROBLEM_NONE;
}

const char *os_lone_thread_flag(void) {
    return loader_find(loader_first_module(), "__libc_single_threaded").address;
}

uint32_t os_acting_thread_id(void) {
    uint32_t tid = cpu_thread_mark(cpu_thread_pointer());
    return tid ? tid : os_thread_id();
}

uint32_t os_thread_id_of(pthread_t thread) {
    return cpu_thread_mark((uintptr_t)thread + (uintptr_t)pointer_offset());
}
