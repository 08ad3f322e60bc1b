#include "wire/system.h"

#include "wire/counter.h"
#include "wire/linux/call.h"
#include "wire/linux/own_mappings.h"
#include "wire/linux/reserve.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <time.h>

const char *system_platform(void) {
    return "Linux " SYSTEM_CPU;
}

void system_host_name(char *name, size_t capacity) {
    struct utsname names = {0};
    SYSCALL(SYS_uname, (long)&names);
    size_t length = strnlen(names.nodename, capacity - 1);
    memcpy(name, names.nodename, length);
    name[length] = '\0';
}

static uint64_t read_clock(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now); // Through the vDSO; it cannot fail.
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

uint64_t system_monotonic_ns(void) {
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t system_unix_ns(void) {
    return read_clock(CLOCK_REALTIME);
}

uint64_t system_thread_ns(void) {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

// The kernel keeps time by x86's counter only while it trusts it.
bool system_counters_agree(void) {
    static const char path[] = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
    char source[4] = "";
    long fd = SYSCALL(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    SYSCALL(SYS_read, fd, (long)source, sizeof source);
    SYSCALL(SYS_close, fd);
    return COUNTER_EXISTS && memcmp(source, "tsc\n", sizeof source) == 0;
}

void system_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns) {
    struct timespec timeout = {.tv_sec = (time_t)(timeout_ns / 1000000000),
                               .tv_nsec = (long)(timeout_ns % 1000000000)};
    SYSCALL(SYS_futex, (long)word, FUTEX_WAIT, expected, (long)&timeout);
}

void system_wake(_Atomic uint32_t *word) {
    SYSCALL(SYS_futex, (long)word, FUTEX_WAKE, INT_MAX);
}

static long map_anonymous(size_t size_bytes) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
#ifdef __SANITIZE_THREAD__
    // Only libc's function tells ThreadSanitizer that an address has a new owner.
    void *memory = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    return memory == MAP_FAILED ? -errno : (long)memory;
#else
    return SYSCALL(SYS_mmap, 0, (long)size_bytes, PROT_READ | PROT_WRITE, flags, -1);
#endif
}

// After mlockall(MCL_FUTURE) a new mapping is locked, and would use up the program's allowance.
// Only a locked one refuses to drop its pages.
void system_keep_unlocked(void *memory, size_t size_bytes) {
    if (SYSCALL(SYS_madvise, (long)memory, (long)size_bytes, MADV_DONTNEED) == -EINVAL)
        SYSCALL(SYS_munlock, (long)memory, (long)size_bytes);
}

// For one that the allowance has no room for even briefly. A mapping that is not locked grows
// without being locked.
static void *map_past_locking(size_t size_bytes) {
    enum { FIRST_BYTES = 1 };
    long first = map_anonymous(FIRST_BYTES);
    if (first < 0)
        return NULL;
    system_keep_unlocked((void *)first, FIRST_BYTES);
    void *memory = system_extend((void *)first, FIRST_BYTES, size_bytes);
    if (!memory)
        system_unmap((void *)first, FIRST_BYTES);
    return memory;
}

void system_adopt(void *memory, size_t size_bytes) {
    system_keep_unlocked(memory, size_bytes);
    // A huge page would make a sparse table resident in full. A survey knows our memory by these
    // two flags.
    SYSCALL(SYS_madvise, (long)memory, (long)size_bytes, MADV_NOHUGEPAGE);
    SYSCALL(SYS_madvise, (long)memory, (long)size_bytes, MADV_DONTDUMP);
    own_mappings_add(memory, size_bytes);
}

void *system_map(size_t size_bytes) {
    void *reserved = reserve_take(size_bytes);
    if (reserved)
        return reserved;
    long address = map_anonymous(size_bytes);
    void *memory = address >= 0 ? (void *)address : NULL;
    if (address == -EAGAIN)
        memory = map_past_locking(size_bytes);
    if (memory)
        system_adopt(memory, size_bytes);
    return memory;
}

void system_unmap(void *memory, size_t size_bytes) {
    own_mappings_remove(memory);
    SYSCALL(SYS_munmap, (long)memory, (long)size_bytes);
}

void *system_extend(void *memory, size_t size_bytes, size_t new_size_bytes) {
    long address =
        SYSCALL(SYS_mremap, (long)memory, (long)size_bytes, (long)new_size_bytes, MREMAP_MAYMOVE);
    return address < 0 ? NULL : (void *)address;
}

uint64_t system_address_limit_bytes(void) {
    struct rlimit addresses = {.rlim_cur = RLIM_INFINITY};
    SYSCALL(SYS_getrlimit, RLIMIT_AS, (long)&addresses);
    return addresses.rlim_cur;
}

uint64_t system_spare_bytes(void) {
    return system_address_limit_bytes() / 8;
}
