#include "record/pool_host.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { MIN_RING_BUFFERS = 2, HELLO_TIMEOUT_SECONDS = 10, BACKLOG = 16 };

_Static_assert(sizeof(pthread_mutex_t) <= sizeof((struct pool_settings *)0)->recorder.mutex,
               "the mutex fits");

// Shared memory counts as a file, so `ulimit -f` bounds it.
static uint32_t allowed_buffers(void) {
    struct rlimit file = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &file);
    return pool_allowed_buffers(file.rlim_cur);
}

static pthread_mutex_t *life_mutex(struct pool *pool) {
    return (pthread_mutex_t *)pool->settings.recorder.mutex;
}

static bool create_pool(struct pool_host *host, struct pool_options options, struct error *err) {
    host->buffer_count = allowed_buffers();
    if (host->buffer_count < POOL_MIN_BUFFERS) {
        error_set(err, "the file size limit is too low for the memory shared with the program");
        return error_add_hint(err, "raise `ulimit -f` to at least %zu KiB",
                              pool_size_bytes(POOL_MIN_BUFFERS) / 1024);
    }
    size_t size = pool_size_bytes(host->buffer_count);
    host->memory_fd = memfd_create("memtrace", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *memory = MAP_FAILED;
    if (host->memory_fd >= 0 && ftruncate(host->memory_fd, (off_t)size) == 0 &&
        fcntl(host->memory_fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0)
        memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, host->memory_fd, 0);
    if (memory == MAP_FAILED)
        return error_from_errno(err, "cannot make memory to share with the program");

    host->pool = memory;
    struct pool_settings *settings = &host->pool->settings;
    settings->buffer_count = host->buffer_count;
    settings->ring_buffer_limit = (uint32_t)min_u64(
        max_u64(options.ring_bytes / POOL_BUFFER_BYTES, MIN_RING_BUFFERS), host->buffer_count);
    settings->record_free_stacks = options.record_free_stacks;
    settings->use_shared_clock = options.use_shared_clock;
    settings->max_wait_ns = options.max_wait_ns;
    settings->takes_snapshots = options.takes_snapshots;
    settings->wants_snapshot_at_exit = options.wants_snapshot_at_exit;
    atomic_store(&host->pool->samples.worth_ns, POOL_SAMPLE_WAIT_NS);

    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    errno = pthread_mutex_init(life_mutex(host->pool), &attributes);
    pthread_mutexattr_destroy(&attributes);
    return (errno == 0 && (errno = pthread_mutex_lock(life_mutex(host->pool))) == 0) ||
           error_from_errno(err, "cannot make a robust mutex");
}

static bool append_random_hex(char *text, size_t digits) {
    unsigned char bytes[POOL_SECRET_BYTES];
    if (getrandom(bytes, digits, 0) != (ssize_t)digits)
        return false;
    text += strlen(text);
    for (size_t i = 0; i < digits; i++)
        text[i] = "0123456789abcdef"[bytes[i] % 16];
    text[digits] = '\0';
    return true;
}

static bool start_listening(struct pool_host *host, struct error *err) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char *name = address.sun_path + 1; // The abstract namespace leaves no file behind.
    memcpy(name, "memtrace-", sizeof "memtrace-");
    host->listening_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (host->listening_fd < 0 || !append_random_hex(name, POOL_SECRET_BYTES))
        return error_from_errno(err, "cannot listen for the program");
    snprintf(host->address, sizeof host->address, "%s:", name);
    size_t size = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name);
    return (append_random_hex(host->address, POOL_SECRET_BYTES) &&
            bind(host->listening_fd, (struct sockaddr *)&address, (socklen_t)size) == 0 &&
            listen(host->listening_fd, BACKLOG) == 0) ||
           error_from_errno(err, "cannot listen for the program");
}

bool pool_host_open(struct pool_host *host, struct pool_options options, struct error *err) {
    *host = (struct pool_host){.memory_fd = -1, .listening_fd = -1};
    return create_pool(host, options, err) && start_listening(host, err);
}

void pool_host_close(struct pool_host *host) {
    if (host->pool) {
        pthread_mutex_unlock(life_mutex(host->pool));
        munmap(host->pool, pool_size_bytes(host->buffer_count));
    }
    fd_cleanup(&host->memory_fd);
    fd_cleanup(&host->listening_fd);
    *host = (struct pool_host){.memory_fd = -1, .listening_fd = -1};
}

static bool is_program(const struct pool_host *host, int fd, pid_t program) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.pid != program)
        return false;
    struct timeval timeout = {.tv_sec = HELLO_TIMEOUT_SECONDS};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    struct pool_hello hello;
    return recv(fd, &hello, sizeof hello, 0) == sizeof hello && hello.version == POOL_VERSION &&
           memcmp(hello.secret, strchr(host->address, ':') + 1, POOL_SECRET_BYTES) == 0;
}

static bool send_descriptor(int socket, int fd) {
    char byte = 0;
    struct iovec data = {&byte, 1};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_len = CMSG_LEN(sizeof fd);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    return sendmsg(socket, &message, MSG_NOSIGNAL) == 1;
}

bool pool_host_accept(struct pool_host *host, pid_t program) {
    CLEANUP(fd_cleanup) int fd = accept4(host->listening_fd, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0 || !is_program(host, fd, program) || !send_descriptor(fd, host->memory_fd))
        return false;
    close(host->listening_fd);
    host->listening_fd = -1;
    return true;
}

void pool_host_give_up(struct pool_host *host) {
    atomic_store(&host->pool->settings.is_closed, 1);
}
