#include "runtime/host.h"

#include "runtime/linux/os.h"
#include "runtime/linux/process/crash_watch.h"
#include "runtime/linux/process/process.h"
#include "runtime/linux/variant.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

const char HOST_LACKS_MALLOC[] =
    "calls of malloc are not recorded: the executable defines it itself or is linked statically, or the system forbids hooking it";

static pthread_t own_thread;
static void *own_stack;
static size_t own_stack_bytes;
static void (*own_work)(void);

// A thread that was cancelled half way through would leave the recording changing for good.
struct caller_state host_save_caller(void) {
    struct caller_state saved = {.saved_errno = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved.cancel_state);
    return saved;
}

void host_restore_caller(struct caller_state saved) {
    pthread_setcancelstate(saved.cancel_state, &(int){0});
    errno = saved.saved_errno;
}

void host_start(void) {
    if (VARIANT_IS_PRELOADED)
        variant_start();
}

void host_with_fixed_modules(void (*function)(void *), void *context) {
    loader_with_fixed_list(function, context);
}

bool host_install_hooks(bool wants_malloc) {
    process_watch_quick_exit();
    return variant_install_hooks(wants_malloc);
}

void host_watch_endings(bool watches_crashes) {
    if (watches_crashes)
        crash_watch_start();
}

void host_ignore_crashes(void) {
    crash_watch_stop();
}

static void *run_own_work(void *unused) {
    (void)unused;
    own_work();
    return NULL;
}

// glibc puts a thread's own variables on its stack. If ours is the process's last thread, the
// program's exit handlers run there too.
static void measure_stack(void *size_bytes) {
    enum { ROOM_BYTES = 2 << 20 };
    size_t total = ROOM_BYTES;
    for (const struct link_map *module = loader_first_module(); module; module = module->l_next) {
        const ElfW(Phdr) * headers;
        for (size_t i = 0, count = loader_program_headers(module, &headers); i < count; i++)
            if (headers[i].p_type == PT_TLS)
                total += headers[i].p_memsz + headers[i].p_align;
    }
    *(size_t *)size_bytes = os_page_start(total);
}

// One from glibc would be 8 MiB, and would count as the program's memory.
static bool make_stack(void) {
    if (own_stack)
        return true;
    loader_with_fixed_list(measure_stack, &own_stack_bytes);
    own_stack = system_map(own_stack_bytes);
    if (own_stack)
        SYSCALL(SYS_mprotect, (long)own_stack, (long)os_page_bytes(), PROT_NONE);
    return own_stack != NULL;
}

// The program's signals must go to its own threads, and those of a failed write to nobody.
int host_start_thread(void (*run)(void)) {
    if (!make_stack())
        return ENOMEM;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    int failure = pthread_attr_setstack(&attributes, own_stack, own_stack_bytes);
    if (failure)
        return failure;
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    own_work = run;
    failure = pthread_create(&own_thread, &attributes, run_own_work, NULL);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return failure;
}

bool host_may_await_thread(void) {
    return true;
}

bool host_thread_lives(void) {
    return true;
}

void host_join_thread(void) {
    pthread_join(own_thread, NULL);
}

int host_write_quietly(int (*write_file)(const void *), const void *context) {
    uint64_t mask = os_block_signals();
    sigset_t pending_before, raised;
    sigpending(&pending_before);
    int failure = write_file(context);
    int number = failure == EFBIG ? SIGXFSZ : failure == EPIPE ? SIGPIPE : 0;
    if (number && !sigismember(&pending_before, number)) {
        sigemptyset(&raised);
        sigaddset(&raised, number);
        sigtimedwait(&raised, NULL, &(struct timespec){0});
    }
    os_restore_signals(mask);
    return failure;
}

size_t host_read_arguments(char *arguments, size_t capacity) {
    int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, arguments, capacity);
    if (fd >= 0)
        close(fd);
    return size > 0 ? (size_t)size : 0;
}

const char *host_variable(const char *name, char *buffer, size_t capacity) {
    (void)buffer, (void)capacity;
    return secure_getenv(name);
}

// By name, so that a static executable links without a warning.
struct name_service host_name_service(void) {
    return (struct name_service){.find = loader_find(loader_first_module(), "getaddrinfo").address,
                                 .release =
                                     loader_find(loader_first_module(), "freeaddrinfo").address};
}

void host_complain(const char *text, const char *reason) {
    dprintf(STDERR_FILENO, "%s: %s\n", text, reason);
}
