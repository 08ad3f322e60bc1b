// What glibc knows of its threads.
#include "runtime/linux/libc_descriptor.h"
#include "runtime/linux/modules/loader.h"
#include "runtime/linux/modules/modules.h"
#include "runtime/linux/os.h"

ptrdiff_t cpu_tid_offset;

// A pthread_t is the descriptor's address, and the thread pointer lies at its start or at its end.
static ptrdiff_t pointer_offset(void) {
    return (ptrdiff_t)(cpu_thread_pointer() - (uintptr_t)pthread_self());
}

enum pool_problem os_prepare(bool is_new_process) {
    struct glibc_descriptor_layout layout = libc_descriptor_layout();
    bool is_told = layout.size_bytes != 0;
    cpu_tid_offset =
        (ptrdiff_t)(is_told ? layout.tid_offset : GLIBC_OLD_TID_OFFSET) - pointer_offset();
    uint32_t tid = cpu_thread_mark(cpu_thread_pointer());
    // Before 2.34 it stays 0 until libpthread starts.
    if (tid != os_thread_id() && (is_told || tid != 0))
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
