// Preloaded into memtrace itself, makes one of its calls fail.
//
// FAIL_CALLS is "write" or "allocation", and FAIL_AT counts them from 1. With FAIL_LASTS, all later
// ones fail too. The file FAIL_WITNESS is made when the call comes.
#include "common.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static const char *failing_calls = "", *witness;
static long fails_at;
static bool lasts;
static atomic_long calls_seen;

typedef int main_function(int argc, char **argv, char **environment);

static main_function *real_main;

// Counting begins here: libraries' constructors allocate thousands of times.
static int counted_main(int argc, char **argv, char **environment) {
    unsetenv("LD_PRELOAD");
    witness = getenv("FAIL_WITNESS");
    fails_at = atol(getenv("FAIL_AT"));
    lasts = getenv("FAIL_LASTS");
    failing_calls = getenv("FAIL_CALLS");
    return real_main(argc, argv, environment);
}

int __libc_start_main(main_function *main, int argc, char **argv, void *init, void *fini,
                      void *loader_fini, void *stack_end) {
    __typeof__(__libc_start_main) *start = dlsym(RTLD_NEXT, "__libc_start_main");
    real_main = main;
    return start(counted_main, argc, argv, init, fini, loader_fini, stack_end);
}

// How many failures there have been, this one included; 0 if the call is to succeed.
static long fails(const char *kind, int error) {
    long number = strcmp(kind, failing_calls) == 0 ? ++calls_seen : 0;
    if (!number || (number != fails_at && !(lasts && number > fails_at)))
        return 0;
    close(open(witness, O_WRONLY | O_CREAT, 0600));
    errno = error;
    return number - fails_at + 1;
}

void *malloc(size_t size) {
    return fails("allocation", ENOMEM) ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    return fails("allocation", ENOMEM) ? NULL : __libc_calloc(count, size);
}

void *realloc(void *block, size_t size) {
    return fails("allocation", ENOMEM) ? NULL : __libc_realloc(block, size);
}

void *aligned_alloc(size_t alignment, size_t size) {
    return fails("allocation", ENOMEM) ? NULL : __libc_memalign(alignment, size);
}

// A disk that fills takes part of a write first.
static ssize_t write_somehow(int fd, const struct iovec *pieces, int count, off_t offset) {
    struct stat status;
    bool is_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    long failure = is_file ? fails("write", ENOSPC) : 0;
    struct iovec half = {pieces->iov_base, pieces->iov_len / 2};
    if (failure && (!lasts || failure > 1 || !half.iov_len))
        return -1;
    return syscall(SYS_pwritev2, fd, failure ? &half : pieces, failure ? 1 : count, offset, 0, 0);
}

ssize_t write(int fd, const void *bytes, size_t size) {
    return write_somehow(fd, &(struct iovec){(void *)bytes, size}, 1, -1);
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset) {
    return write_somehow(fd, &(struct iovec){(void *)bytes, size}, 1, offset);
}

ssize_t writev(int fd, const struct iovec *pieces, int count) {
    return write_somehow(fd, pieces, count, -1);
}
