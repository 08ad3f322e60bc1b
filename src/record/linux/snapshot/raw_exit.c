// The code is searched for bytes, not decoded, so the answer can be wrong. A wrong yes costs only
// the watch. After a wrong no, the trace says that it has no snapshot.
#include "record/linux/snapshot/raw_exit.h"

#include "base/os/file.h"
#include "record/linux/snapshot/memory_areas.h"

#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// A compiler sets a call's number at most this far before the call.
enum { SETUP_BYTES = 32, AFTER_BYTES = 4, READ_BYTES = 1 << 20 };
// `mov $N, REGISTER` is this byte plus the register's number, and then N in four bytes.
enum { MOV_CONSTANT = 0xb8, REGISTER_COUNT = 8, REGISTER_RAX = 0, REGISTER_RDI = 7 };

enum trait {
    WAS_SEARCHED = 1 << 0,
    CALLS_EXIT_GROUP = 1 << 1,
    CALLS_PTRACE = 1 << 2,
    HAS_WRAPPER = 1 << 3,       // A function that makes the system call that it is given.
    PASSES_EXIT_GROUP = 1 << 4, // As a first argument.
};

static bool has_bytes(const uint8_t *code, size_t size, const char *bytes) {
    return memmem(code, size, bytes, strlen(bytes)) != NULL;
}

static bool sets_register(const uint8_t *code, size_t size, unsigned number, uint8_t value) {
    const uint8_t move[] = {(uint8_t)(MOV_CONSTANT + number), value, 0, 0, 0};
    return memmem(code, size, move, sizeof move) != NULL;
}

// `call` points to the two bytes of a `syscall`, with code on both sides.
static unsigned traits_of_call(const uint8_t *call) {
    const uint8_t *setup = call - SETUP_BYTES, *after = call + 2;
    // Then they are the low half of a short distance in another instruction.
    if (after[0] == after[1] && (after[0] == 0 || after[0] == 0xff))
        return 0;
    unsigned traits = 0;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (sets_register(setup, SETUP_BYTES, number, SYS_exit_group))
            traits |= CALLS_EXIT_GROUP;
    if (sets_register(setup, SETUP_BYTES, REGISTER_RAX, SYS_ptrace))
        traits |= CALLS_PTRACE;
    bool takes_number = has_bytes(setup, SETUP_BYTES, "\x48\x89\xf8") || // mov %rdi, %rax
                        has_bytes(setup, SETUP_BYTES, "\x48\x63\xc7") || // movslq %edi, %rax
                        has_bytes(setup, SETUP_BYTES, "\x48\x8b\x45");   // mov N(%rbp), %rax
    bool gives_result = after[0] == 0xc3 ||                              // ret
                        has_bytes(after, 2, "\x48\x89");                 // mov %rax, ...
    return takes_number && gives_result ? traits | HAS_WRAPPER : traits;
}

static unsigned traits_of_code(const uint8_t *code, size_t size) {
    static const uint8_t SYSCALL[] = {0x0f, 0x05};
    unsigned traits =
        sets_register(code, size, REGISTER_RDI, SYS_exit_group) ? PASSES_EXIT_GROUP : 0;
    for (size_t at = SETUP_BYTES; at + AFTER_BYTES < size;) {
        const uint8_t *call = memmem(code + at, size - AFTER_BYTES - at, SYSCALL, sizeof SYSCALL);
        if (!call)
            break;
        traits |= traits_of_call(call);
        at = (size_t)(call - code) + sizeof SYSCALL;
    }
    return traits;
}

// From its file, since reading it through the process would make all of it resident there.
static unsigned search_area(const struct memory_areas *areas, const struct memory_area *area) {
    enum { OVERLAP_BYTES = 2 * SETUP_BYTES };
    CLEANUP(fd_cleanup) int fd = memory_areas_open_file(areas, area);
    CLEANUP(memory_cleanup) uint8_t *code = memory_zeroed(READ_BYTES + OVERLAP_BYTES, 1);
    uint64_t size = area->end - area->start;
    unsigned traits = WAS_SEARCHED;
    for (uint64_t done = 0; fd >= 0 && done < size; done += READ_BYTES) {
        ssize_t got = pread(fd, code, min_u64(size - done, READ_BYTES + OVERLAP_BYTES),
                            (off_t)(area->file_offset + done));
        traits |= traits_of_code(code, got > 0 ? (size_t)got : 0);
    }
    return traits & HAS_WRAPPER && traits & PASSES_EXIT_GROUP ? traits | CALLS_EXIT_GROUP : traits;
}

static unsigned traits_of_area(const struct memory_areas *areas, const struct memory_area *area) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static struct map known;
    uint64_t key = hash_u64(hash_u64(hash_u64(area->device) + area->inode) + area->file_offset) +
                   (area->end - area->start);
    pthread_mutex_lock(&mutex);
    unsigned traits = map_get(&known, key);
    if (!traits) {
        traits = search_area(areas, area);
        map_put(&known, key, traits);
    }
    pthread_mutex_unlock(&mutex);
    return traits;
}

// Every way to the exits of these passes a hook.
static bool is_hooked(const struct memory_area *area) {
    static const char *const PREFIXES[] = {"libc.so", "libc-2.", "libpthread", "ld-",
                                           "libmemtrace"};
    const char *name = path_base_name(area->name);
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++)
        if (strncmp(name, PREFIXES[i], strlen(PREFIXES[i])) == 0)
            return true;
    return false;
}

bool raw_exit_needs_watch(pid_t pid) {
    CLEANUP(memory_areas_free) struct memory_areas areas = {0};
    memory_areas_read(&areas, pid, pid);
    unsigned traits = 0;
    array_each (area, &areas.all)
        if (area->is_executable && !area->is_anonymous && !is_hooked(area))
            traits |= traits_of_area(&areas, area);
    return traits & CALLS_EXIT_GROUP && !(traits & CALLS_PTRACE);
}
