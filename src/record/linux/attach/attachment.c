#include "record/linux/attach/attachment.h"

#include "base/os/file.h"
#include "record/linux/attach/remote_call.h"
#include "record/linux/attach/safe_point.h"
#include "record/linux/launch/launch.h"
#include "record/linux/launch/program_check.h"
#include "record/linux/proc_files.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char ENTRY[] = "memtrace_attach";

struct attachment {
    struct stopped_threads threads; // At most one: the thread that makes the calls.
    char *library_path;
    struct target target;
    struct remote_caller caller;
    int64_t remote_pool_fd;
};

// Its first thread may have ended.
static bool open_target(struct target *target, pid_t pid, struct error *err) {
    CLEANUP(array_cleanup) u32_array tids = {0};
    proc_list_threads(pid, &tids);
    error_set(err, "there is no such process");
    array_each (tid, &tids) {
        target_close(target);
        if (target_open(target, pid, (pid_t)*tid, err))
            return true;
        if (errno == EACCES || errno == EPERM)
            return proc_explain_refusal(pid, (pid_t)*tid, err);
    }
    return false;
}

static bool refuse(const char *reason, const char *remedy, struct error *err) {
    error_set(err, "%s", reason);
    return error_add_hint(err, "%s", remedy);
}

static bool check_status(pid_t pid, struct error *err) {
    char status[8192], line[32];
    proc_read_text(pid, pid, "status", status, sizeof status);
    snprintf(line, sizeof line, "\nTgid:\t%d\n", (int)pid);
    if (*status && !strstr(status, line))
        return refuse("that is a thread's id",
                      "give its process's, which is Tgid in its /proc status", err);
    if (strstr(status, "\nState:\tT"))
        return refuse("it is stopped", "send it SIGCONT first", err);
    if (strstr(status, "\nSeccomp:\t1") || strstr(status, "\nx86_Thread_features:\tshstk"))
        return refuse("its shadow stack or strict seccomp mode allows no call from outside",
                      "start it with `memtrace record -- PROGRAM`", err);
    return true;
}

static bool check_modules(const struct target *target, pid_t pid, struct error *err) {
    CLEANUP(memory_cleanup) char *link = memory_format("/proc/%d/exe", (int)pid);
    if (!target_c_library(target))
        return refuse(
            "it is static, 32-bit or uses another libc than glibc or musl",
            "start a static program with `memtrace record -- PROGRAM`; build any other for x86-64",
            err);
    struct error why;
    if (program_check_linking(link, &why))
        return true;
    return refuse(why.message, why.hint, err);
}

static bool check_process(pid_t pid, struct error *err) {
    CLEANUP(target_close) struct target target = {0};
    if (!proc_is_usable())
        return refuse("/proc is missing, or is another PID namespace's", "mount it", err);
    return open_target(&target, pid, err) && check_status(pid, err) &&
           check_modules(&target, pid, err);
}

struct attachment *attachment_create(pid_t pid, struct error *err) {
    if (!check_process(pid, err)) {
        error_add_context(err, "cannot attach to process %d", (int)pid);
        return NULL;
    }
    char *library_path = launch_find_library(err);
    if (!library_path)
        return NULL;
    struct attachment *attachment = memory_zeroed(1, sizeof *attachment);
    attachment->threads.pid = pid;
    attachment->library_path = library_path;
    return attachment;
}

void attachment_destroy(struct attachment **attachment) {
    if (!*attachment)
        return;
    free((*attachment)->library_path);
    free(TAKE(*attachment));
}

static bool hold_a_thread(struct attachment *attachment, struct error *err) {
    struct stopped_threads *threads = &attachment->threads;
    return open_target(&attachment->target, threads->pid, err) &&
           check_modules(&attachment->target, threads->pid, err) &&
           safe_point_find(threads, &attachment->target, err) &&
           remote_caller_prepare(&attachment->caller, &attachment->target, threads->all.items, err);
}

static bool call(struct attachment *attachment, const struct target_module *module,
                 const char *name, struct remote_call *request, struct error *err) {
    request->function = module ? target_symbol_in(&attachment->target, module, name) : 0;
    return request->function ? remote_call_run(&attachment->caller, request, err)
                             : error_set(err, "it has no function called %s", name);
}

static bool call_runtime(struct attachment *attachment, struct remote_call *request,
                         struct error *err) {
    return call(attachment, target_definer(&attachment->target, ENTRY), ENTRY, request, err);
}

// Returns our own descriptor of it, or -1.
static int make_remote_file(struct attachment *attachment, const char *name, int64_t *remote_fd,
                            struct error *err) {
    struct remote_call request = {
        .arguments = {SYS_memfd_create, REMOTE_TEXT, MFD_CLOEXEC | MFD_ALLOW_SEALING},
        .text = name};
    if (!call(attachment, target_c_library(&attachment->target), "syscall", &request, err))
        return -1;
    *remote_fd = request.last_system_result;
    CLEANUP(memory_cleanup)
    char *path =
        memory_format("/proc/%d/fd/%" PRId64, (int)attachment->caller.thread->tid, *remote_fd);
    errno = (int)-*remote_fd;
    int fd = *remote_fd >= 0 ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        error_from_errno(err, "cannot share memory with it");
    return fd;
}

static void close_remote_file(struct attachment *attachment, int64_t *remote_fd) {
    struct remote_call request = {.arguments = {SYS_close, (uint64_t)*remote_fd}};
    if (*remote_fd >= 0)
        call(attachment, target_c_library(&attachment->target), "syscall", &request,
             &(struct error){0});
    *remote_fd = -1;
}

// Whether that worked shows in the list of modules.
static bool open_library(struct attachment *attachment, const char *path, struct error *err) {
    struct remote_call request = {.arguments = {REMOTE_TEXT, RTLD_NOW}, .text = path};
    // Before 2.34, dlopen() is in a library that the program may lack.
    const struct target_module *c_library = target_c_library(&attachment->target);
    bool is_public = target_symbol_in(&attachment->target, c_library, "dlopen");
    return call(attachment, c_library, is_public ? "dlopen" : "__libc_dlopen_mode", &request,
                err) &&
           open_target(&attachment->target, attachment->threads.pid, err);
}

// For a process that has another root, or another user's rights.
static bool open_copy(struct attachment *attachment, struct error *err) {
    int64_t remote_fd = -1;
    CLEANUP(fd_cleanup) int source = open(attachment->library_path, O_RDONLY | O_CLOEXEC);
    CLEANUP(fd_cleanup) int copy = make_remote_file(attachment, "libmemtrace.so", &remote_fd, err);
    while (copy >= 0 && sendfile(copy, source, NULL, INT32_MAX) > 0)
        continue;
    // The loader knows a library by this name, so it must be one that the program would never use.
    CLEANUP(memory_cleanup)
    char *path = memory_format("/proc/thread-self/./fd/./%" PRId64, remote_fd);
    bool is_open = copy >= 0 && open_library(attachment, path, err);
    close_remote_file(attachment, &remote_fd);
    return is_open;
}

static bool sees_our_library(const struct attachment *attachment) {
    struct stat ours, theirs;
    CLEANUP(memory_cleanup)
    char *path = memory_format("/proc/%d/root%s", (int)attachment->caller.thread->tid,
                               attachment->library_path);
    return stat(attachment->library_path, &ours) == 0 && stat(path, &theirs) == 0 &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

static bool load_runtime(struct attachment *attachment, struct error *err) {
    const struct target *target = &attachment->target;
    if ((!target_definer(target, ENTRY) && sees_our_library(attachment) &&
         !open_library(attachment, attachment->library_path, err)) ||
        (!target_definer(target, ENTRY) && !open_copy(attachment, err)))
        return false;
    return target_definer(target, ENTRY) ||
           refuse("it could not load memtrace's runtime",
                  "it needs /proc in its own root, and the right to map a library", err);
}

int attachment_make_memory(struct attachment *attachment, struct error *err) {
    attachment->remote_pool_fd = -1;
    int fd = hold_a_thread(attachment, err) && load_runtime(attachment, err)
                 ? make_remote_file(attachment, "memtrace", &attachment->remote_pool_fd, err)
                 : -1;
    if (fd < 0)
        error_add_context(err, "cannot attach to process %d", (int)attachment->threads.pid);
    return fd;
}

bool attachment_join(struct attachment *attachment, const struct pool *pool, struct error *err) {
    struct remote_call request = {.arguments = {(uint64_t)attachment->remote_pool_fd}};
    attachment->remote_pool_fd = -1; // The runtime closes it.
    bool is_called = call_runtime(attachment, &request, err);
    attachment_release(attachment);
    const char *problem = pool_problem_text(atomic_load(&pool->problem));
    if (is_called && !problem && atomic_load(&pool->ring_count))
        return true;
    if (is_called && problem)
        error_set(err, "%s", problem);
    else if (is_called)
        error_set(err, "its libmemtrace is of another release, or it has no address space left; "
                       "link it again with this release's, or restart it under `memtrace record`");
    return error_add_context(err, "cannot attach to process %d", (int)attachment->threads.pid);
}

bool attachment_leave(struct attachment *attachment, struct error *err) {
    struct remote_call request = {.arguments = {UINT64_MAX}};
    bool has_left = hold_a_thread(attachment, err) && call_runtime(attachment, &request, err);
    attachment_release(attachment);
    if (has_left || kill(attachment->threads.pid, 0) != 0)
        return true;
    error_add_context(err, "the hooks stay in process %d", (int)attachment->threads.pid);
    return error_add_hint(err, "they only pass calls on, and it can be attached to again");
}

void attachment_release(struct attachment *attachment) {
    if (attachment->threads.all.count)
        close_remote_file(attachment, &attachment->remote_pool_fd);
    stopped_threads_free(&attachment->threads);
    target_close(&attachment->target);
}
