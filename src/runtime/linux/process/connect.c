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
#include <unistd.h>

enum { REPLY_TIMEOUT_SECONDS = 10 };

// Anyone may bind the name of a recorder that has ended.
static bool peer_is_trusted(long socket) {
    struct ucred peer = {.uid = (uid_t)-1};
    socklen_t size = sizeof peer;
    SYSCALL(SYS_getsockopt, socket, SOL_SOCKET, SO_PEERCRED, (long)&peer, (long)&size);
    return peer.uid == 0 || peer.uid == SYSCALL(SYS_geteuid, 0);
}

static bool send_hello(long socket, const char *recorder, struct pool_hello *hello) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *colon = strchr(recorder, ':');
    if (!colon || strlen(colon + 1) != POOL_SECRET_BYTES)
        return false;
    size_t name_length = (size_t)(colon - recorder);
    if (name_length >= sizeof address.sun_path)
        return false;
    memcpy(address.sun_path + 1, recorder, name_length);
    size_t address_size = offsetof(struct sockaddr_un, sun_path) + 1 + name_length;

    struct timeval timeout = {.tv_sec = REPLY_TIMEOUT_SECONDS};
    SYSCALL(SYS_setsockopt, socket, SOL_SOCKET, SO_SNDTIMEO, (long)&timeout, sizeof timeout);
    SYSCALL(SYS_setsockopt, socket, SOL_SOCKET, SO_RCVTIMEO, (long)&timeout, sizeof timeout);
    long result;
    do
        result = SYSCALL(SYS_connect, socket, (long)&address, (long)address_size);
    while (result == -EINTR);
    if (result < 0 || !peer_is_trusted(socket))
        return false;

    hello->version = POOL_VERSION;
    hello->pid = os_process_id();
    hello->tid = os_thread_id();
    memcpy(hello->secret, colon + 1, POOL_SECRET_BYTES);
    long size = (long)(offsetof(struct pool_hello, path) + strlen(hello->path) + 1);
    return SYSCALL(SYS_sendto, socket, (long)hello, size, MSG_NOSIGNAL) == size;
}

static enum recorder_reply receive_reply(long socket, int *fd) {
    char byte = 0;
    struct iovec data = {.iov_base = &byte, .iov_len = 1};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    long received;
    do
        received = SYSCALL(SYS_recvmsg, socket, (long)&message, MSG_CMSG_CLOEXEC);
    while (received == -EINTR);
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

static enum recorder_reply talk(const char *recorder, struct pool_hello *hello,
                                struct pool_view **pool) {
    long socket = SYSCALL(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC);
    if (socket < 0)
        return RECORDER_IS_ABSENT;
    int fd = -1;
    enum recorder_reply reply =
        send_hello(socket, recorder, hello) ? receive_reply(socket, &fd) : RECORDER_IS_ABSENT;
    SYSCALL(SYS_close, socket);
    if (fd >= 0 && pool)
        *pool = connect_map_pool(fd);
    return reply;
}

enum recorder_reply connect_to_recorder(const char *recorder, struct pool_hello *hello,
                                        struct pool_view **pool) {
    struct rlimit before = descriptors_borrow();
    enum recorder_reply reply = talk(recorder, hello, pool);
    descriptors_give_back(before);
    return reply;
}
