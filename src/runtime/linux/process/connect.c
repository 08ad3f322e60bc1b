#include "runtime/linux/process/connect.h"

#include "runtime/linux/os.h"
#include "runtime/linux/process/descriptors.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { REPLY_TIMEOUT_SECONDS = 10, MOST_TIMEOUTS = 30 };

struct recorder_address {
    struct sockaddr_un socket;
    long size_bytes; // Of the used part of that.
    const char *secret;
};

static bool read_address(const char *recorder, struct recorder_address *address) {
    const char *colon = strchr(recorder, ':');
    if (!colon || strlen(colon + 1) != POOL_SECRET_BYTES)
        return false;
    size_t name_length = (size_t)(colon - recorder);
    if (name_length >= sizeof address->socket.sun_path)
        return false;
    *address = (struct recorder_address){
        .socket.sun_family = AF_UNIX,
        .size_bytes = (long)(offsetof(struct sockaddr_un, sun_path) + 1 + name_length),
        .secret = colon + 1};
    memcpy(address->socket.sun_path + 1, recorder, name_length);
    return true;
}

static struct ucred peer_of(long socket) {
    struct ucred peer = {.uid = (uid_t)-1};
    socklen_t size = sizeof peer;
    SYSCALL(SYS_getsockopt, socket, SOL_SOCKET, SO_PEERCRED, (long)&peer, (long)&size);
    return peer;
}

// Anyone may bind the name of a recorder that has ended.
static bool peer_is_trusted(long socket) {
    // In a new user namespace, our parent may be giving all ids other numbers just now.
    long user_before = SYSCALL(SYS_geteuid, 0);
    uid_t peer = peer_of(socket).uid;
    return peer == 0 || peer == user_before || peer == SYSCALL(SYS_geteuid, 0);
}

static long make_socket(void) {
    return SYSCALL(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC);
}

// -1 if the recorder is not there.
static int open_connection(const struct recorder_address *address) {
    long socket = make_socket();
    if (socket < 0)
        return -1;
    struct timeval timeout = {.tv_sec = REPLY_TIMEOUT_SECONDS};
    SYSCALL(SYS_setsockopt, socket, SOL_SOCKET, SO_SNDTIMEO, (long)&timeout, sizeof timeout);
    SYSCALL(SYS_setsockopt, socket, SOL_SOCKET, SO_RCVTIMEO, (long)&timeout, sizeof timeout);
    long result;
    do
        result = SYSCALL(SYS_connect, socket, (long)&address->socket, address->size_bytes);
    while (result == -EINTR);
    if (result == 0 && peer_is_trusted(socket))
        return (int)socket;
    SYSCALL(SYS_close, socket);
    return -1;
}

// `fd` goes with it, unless it is -1.
static bool send_hello(long socket, const struct recorder_address *address,
                       struct pool_hello *hello, int fd) {
    hello->version = POOL_VERSION;
    hello->pid = os_process_id();
    hello->tid = os_thread_id();
    memcpy(hello->secret, address->secret, POOL_SECRET_BYTES);
    struct iovec data = {.iov_base = hello,
                         .iov_len = offsetof(struct pool_hello, path) + strlen(hello->path) + 1};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
    if (fd >= 0) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
        rights->cmsg_len = CMSG_LEN(sizeof fd);
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    }
    return SYSCALL(SYS_sendmsg, socket, (long)&message, MSG_NOSIGNAL) == (long)data.iov_len;
}

// The CPU time of the socket's peer, or -1 if that cannot be told.
static int64_t work_of_peer_ns(long socket) {
    // How the kernel numbers a process's clock, as in clock_getcpuclockid().
    enum { PID_SHIFT = 3, OF_PROCESS = 2 };
    pid_t pid = peer_of(socket).pid;
    clockid_t clock = (clockid_t)(~(unsigned)pid << PID_SHIFT | OF_PROCESS);
    struct timespec time = {0};
    if (!pid || SYSCALL(SYS_clock_gettime, clock, (long)&time) != 0)
        return -1;
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

// A recorder that has ended closes the socket. One that is only slow, as on a loaded machine, is
// waited for, since the trace would be lost. One that is stopped is not.
static long receive_patiently(long socket, struct msghdr *message) {
    int64_t work_ns = work_of_peer_ns(socket);
    for (int timeouts = 0;;) {
        long received = SYSCALL(SYS_recvmsg, socket, (long)message, MSG_CMSG_CLOEXEC);
        if (received == -EINTR)
            continue;
        if (received != -EAGAIN || ++timeouts == MOST_TIMEOUTS)
            return received;
        int64_t earlier_work_ns = work_ns;
        work_ns = work_of_peer_ns(socket);
        if (work_ns == earlier_work_ns)
            return received;
    }
}

static enum recorder_reply receive_reply(long socket, int *fd) {
    char byte = 0;
    struct iovec data = {.iov_base = &byte, .iov_len = 1};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    long received = receive_patiently(socket, &message);
    struct cmsghdr *rights = received == 1 ? CMSG_FIRSTHDR(&message) : NULL;

    if (rights && rights->cmsg_type == SCM_RIGHTS)
        memcpy(fd, CMSG_DATA(rights), sizeof *fd);
    return received != 1 ? RECORDER_IS_ABSENT : byte ? RECORDER_AGREES : RECORDER_DECLINES;
}

static struct pool_view *map_pool(int fd) {
    enum { SIZE_BYTES = POOL_HEADER_BYTES + POOL_PAGE_BYTES };
    if (SYSCALL(SYS_lseek, fd, 0, SEEK_END) < SIZE_BYTES)
        return NULL;
    long address = SYSCALL(SYS_mmap, 0, SIZE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd);
    if (address < 0)
        return NULL;
    struct pool *pool = (struct pool *)address;
    system_keep_unlocked(pool, SIZE_BYTES);
    SYSCALL(SYS_mprotect, address, POOL_SETTINGS_BYTES, PROT_READ);
    SYSCALL(SYS_madvise, address, SIZE_BYTES, MADV_DONTDUMP);
    struct pool_view *view = system_map(sizeof *view);
    if (view)
        pool_view_of_header(view, pool, pool->settings.buffer_count);
    else
        atomic_store(&pool->problem, POOL_PROBLEM_NO_MEMORY);
    return view;
}

void connect_blank_pool(const struct pool_view *view) {
    os_blank_mapping(view->pool, POOL_HEADER_BYTES);
    for (uint32_t i = 0; i < pool_view_segments(view); i++)
        os_blank_mapping(view->segments[i], sizeof(struct pool_segment));
}

struct pool_view *connect_map_pool(int fd) {
    struct pool_view *pool = map_pool(fd);
    SYSCALL(SYS_close, fd);
    return pool;
}

struct recorder_answer connect_to_recorder(const char *recorder, struct pool_hello *hello) {
    struct recorder_answer answer = {.reply = RECORDER_IS_ABSENT, .fd = -1};
    struct recorder_address address;
    if (!read_address(recorder, &address))
        return answer;
    struct rlimit before = descriptors_borrow();
    int socket = open_connection(&address);
    if (socket >= 0) {
        answer.pid = peer_of(socket).pid;
        if (send_hello(socket, &address, hello, -1))
            answer.reply = receive_reply(socket, &answer.fd);
        SYSCALL(SYS_close, socket);
    }
    descriptors_give_back(before);
    return answer;
}

int connect_before_new_network(const char *recorder) {
    struct recorder_address address;
    return read_address(recorder, &address) ? open_connection(&address) : -1;
}

void connect_in_new_network(const char *recorder, int connection) {
    struct recorder_address address;
    long socket = read_address(recorder, &address) ? make_socket() : -1;
    if (socket < 0)
        return;
    // The name is taken if the recorder listens there already.
    struct pool_hello hello = {.request = POOL_SENDS_SOCKET};
    if (SYSCALL(SYS_bind, socket, (long)&address.socket, address.size_bytes) == 0 &&
        send_hello(connection, &address, &hello, (int)socket))
        receive_reply(connection, &(int){-1});
    SYSCALL(SYS_close, socket);
    hello.request = POOL_HAS_MOVED;
    connect_to_recorder(recorder, &hello);
}
