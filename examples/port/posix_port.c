// A port of memtrace to plain POSIX, to copy from. docs/reference/firmware.md says how to build it.
#include <memtrace/port.h>

#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <netdb.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int output = -1;
static bool is_socket;
static char file_path[4096];

uint64_t memtrace_port_clock_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void memtrace_port_lock(void) {
    pthread_mutex_lock(&mutex);
}

void memtrace_port_unlock(void) {
    pthread_mutex_unlock(&mutex);
}

struct memtrace_port_thread *memtrace_port_thread(void) {
    static _Thread_local struct memtrace_port_thread own;
    if (!own.id) {
        own.id = (uint32_t)gettid();
        pthread_getname_np(pthread_self(), own.name, sizeof own.name);
    }
    return &own;
}

size_t memtrace_port_stack(uintptr_t *frames, size_t capacity) {
    return (size_t)backtrace((void **)frames, (int)capacity);
}

static int connect_to(const char *host, int port) {
    char service[16];
    struct addrinfo *addresses;
    snprintf(service, sizeof service, "%d", port);
    if (getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses) != 0)
        return EHOSTUNREACH;
    output = socket(addresses->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int failure = connect(output, addresses->ai_addr, addresses->ai_addrlen) == 0 ? 0 : errno;
    freeaddrinfo(addresses);
    if (failure)
        close(output);
    return failure;
}

int memtrace_port_open(const char *path_or_host, int port) {
    is_socket = port != 0;
    if (is_socket)
        return connect_to(path_or_host, port);
    snprintf(file_path, sizeof file_path, "%s", path_or_host);
    output = open(path_or_host, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return output < 0 ? errno : 0;
}

int memtrace_port_send(const void *bytes, size_t size) {
    int saved_errno = errno, failure = 0;
    for (const char *next = bytes; size && !failure;) {
        ssize_t sent =
            is_socket ? send(output, next, size, MSG_NOSIGNAL) : write(output, next, size);
        failure = sent < 0 && errno != EINTR ? errno : 0;
        next += sent > 0 ? sent : 0;
        size -= sent > 0 ? (size_t)sent : 0;
    }
    errno = saved_errno;
    return failure;
}

int memtrace_port_close(void) {
    return close(output) == 0 ? 0 : errno;
}

static int send_file(int file) {
    char bytes[1024];
    for (ssize_t got; (got = read(file, bytes, sizeof bytes)) != 0;) {
        int failure = got < 0 ? errno : memtrace_port_send(bytes, (size_t)got);
        if (failure && failure != EINTR)
            return failure;
    }
    return 0;
}

static int wait_until_stored(void) {
    char reply[sizeof "stored\n"] = "";
    int failure =
        memtrace_port_send(MEMTRACE_PORT_STORE_REQUEST, strlen(MEMTRACE_PORT_STORE_REQUEST));
    if (failure)
        return failure;
    setsockopt(output, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 60},
               sizeof(struct timeval));
    if (recv(output, reply, sizeof reply - 1, MSG_WAITALL) < 0)
        return errno;
    return strcmp(reply, "stored\n") == 0 ? 0 : ECONNREFUSED;
}

int memtrace_port_hand_over(const char *host, int port) {
    int old_output = output, file = open(file_path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno;
    int failure = connect_to(host, port);
    if (!failure) {
        is_socket = true;
        failure = send_file(file);
        failure = failure ? failure : wait_until_stored();
        close(failure ? output : old_output);
    }
    close(file);
    if (failure) {
        output = old_output;
        is_socket = false;
        return failure;
    }
    unlink(file_path);
    return 0;
}

// On bare metal, the linker script can give the place of the section .note.gnu.build-id.
static void find_build_id(const char *notes, size_t size, struct memtrace_port_module *module) {
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        const ElfW(Nhdr) *note = (const void *)(notes + at);
        at += sizeof *note + (note->n_namesz + (size_t)3) / 4 * 4;
        if (note->n_type == NT_GNU_BUILD_ID) {
            module->build_id = notes + at;
            module->build_id_size = note->n_descsz;
        }
        at += (note->n_descsz + (size_t)3) / 4 * 4;
    }
}

struct search {
    size_t left;
    struct memtrace_port_module *module;
};

static int describe(struct dl_phdr_info *found, size_t size, void *context) {
    static char own_path[4096];
    struct search *search = context;
    struct memtrace_port_module *module = search->module;
    (void)size;
    if (search->left--)
        return 0;
    if (!*own_path && readlink("/proc/self/exe", own_path, sizeof own_path - 1) < 0)
        own_path[0] = '\0';
    module->path = *found->dlpi_name ? found->dlpi_name : own_path;
    module->bias = found->dlpi_addr;
    for (const ElfW(Phdr) *part = found->dlpi_phdr; part < found->dlpi_phdr + found->dlpi_phnum;
         part++) {
        uintptr_t start = found->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_NOTE)
            find_build_id((const char *)start, part->p_memsz, module);
        if (part->p_type == PT_LOAD) {
            module->start = module->end ? module->start : start;
            module->end = start + part->p_memsz;
        }
    }
    return 1;
}

int memtrace_port_module(size_t index, struct memtrace_port_module *module) {
    return dl_iterate_phdr(describe, &(struct search){index, module});
}
