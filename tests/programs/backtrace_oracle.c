// An allocator to put behind the runtime. It logs what backtrace() sees at each call, to the file
// that ORACLE_LOG names, for blocks of at least ORACLE_MIN_SIZE bytes.
//
// A line is "+ ADDRESS SIZE FRAME..." or "- ADDRESS 0 FRAME...", and a frame is MODULE+OFFSET.
#include "common.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <malloc.h>
#include <signal.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

enum { MAX_FRAMES = 32768 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static FILE *log_file;
static size_t min_size;
static void *signal_return;

struct place {
    uintptr_t address, offset;
    const char *module;
};

static int find_module(struct dl_phdr_info *module, size_t size, void *argument) {
    struct place *place = argument;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t offset = place->address - module->dlpi_addr;
        if (segment->p_type == PT_LOAD && offset - 1 - segment->p_vaddr < segment->p_memsz) {
            place->offset = offset;
            place->module =
                basename(*module->dlpi_name ? module->dlpi_name : program_invocation_name);
            return 1;
        }
    }
    return 0;
}

static bool is_in_operator(void *address) {
    Dl_info symbol;
    return dladdr(address, &symbol) && symbol.dli_sname &&
           (!strncmp(symbol.dli_sname, "_Zn", 3) || !strncmp(symbol.dli_sname, "_Zd", 3));
}

static void log_frames(void **frames, int count) {
    bool is_innermost = true;
    for (int i = 0; i < count; i++) {
        // An interrupted frame has no return address; traces give it one byte past its instruction.
        uintptr_t address = (uintptr_t)frames[i] + (i > 0 && frames[i - 1] == signal_return);
        struct place place = {address, address, ""};
        dl_iterate_phdr(find_module, &place);
        if (strstr(place.module, "backtrace_oracle") || strstr(place.module, "memtrace-preload") ||
            (is_innermost && strstr(place.module, "libstdc++") && is_in_operator(frames[i])))
            continue;
        is_innermost = false;
        fprintf(log_file, " %s+%#lx", place.module, place.offset);
    }
}

static void log_call(char kind, void *block, size_t size) {
    static void *frames[MAX_FRAMES];
    if (!log_file || !block || (kind == '+' ? size : malloc_usable_size(block)) < min_size)
        return;
    int saved_errno = errno;
    pthread_mutex_lock(&lock);
    fprintf(log_file, "%c %p %zu", kind, block, size);
    log_frames(frames, backtrace(frames, MAX_FRAMES));
    fputc('\n', log_file);
    fflush(log_file);
    pthread_mutex_unlock(&lock);
    errno = saved_errno;
}

void *malloc(size_t size) {
    void *block = __libc_malloc(size);
    log_call('+', block, size);
    return block;
}

void *calloc(size_t count, size_t size) {
    void *block = __libc_calloc(count, size);
    log_call('+', block, count * size);
    return block;
}

void *aligned_alloc(size_t alignment, size_t size) {
    void *block = __libc_memalign(alignment, size);
    log_call('+', block, size);
    return block;
}

int posix_memalign(void **block, size_t alignment, size_t size) {
    *block = aligned_alloc(alignment, size);
    return *block ? 0 : ENOMEM;
}

void *realloc(void *old_block, size_t size) {
    log_call('-', old_block, 0);
    void *block = __libc_realloc(old_block, size);
    log_call('+', block, size);
    return block;
}

void free(void *block) {
    log_call('-', block, 0);
    __libc_free(block);
}

static void note_signal_return(int number) {
    signal_return = __builtin_extract_return_addr(__builtin_return_address(0));
}

__attribute__((constructor)) static void start_logging(void) {
    static char buffer[BUFSIZ];
    void *frame;
    backtrace(&frame, 1); // The first call loads the unwinder, which allocates.

    signal(SIGURG, note_signal_return);
    raise(SIGURG);
    signal(SIGURG, SIG_DFL);

    min_size = strtoul(getenv("ORACLE_MIN_SIZE"), NULL, 10);
    FILE *file = fopen(getenv("ORACLE_LOG"), "we");
    CHECK(file && setvbuf(file, buffer, _IOFBF, sizeof buffer) == 0);
    log_file = file;
}
