// Stands in for attach/, inject/, patch/ and snapshot/, which know the registers of x86-64 alone.
#include "record/linux/attach/attachment.h"
#include "record/linux/inject/injector.h"
#include "record/linux/patch/patch_server.h"
#include "record/linux/patch/patcher.h"
#include "record/linux/snapshot/capture.h"

static bool refuse_attaching(struct error *err) {
    error_set(err, "attaching works on x86-64 only");
    return error_add_hint(err, "start the program with `memtrace record -- PROGRAM`");
}

struct attachment *attachment_create(pid_t pid, struct error *err) {
    (void)pid;
    refuse_attaching(err);
    return NULL;
}

void attachment_destroy(struct attachment **attachment) {
    (void)attachment;
}

int attachment_make_memory(struct attachment *attachment, struct error *err) {
    (void)attachment;
    refuse_attaching(err);
    return -1;
}

bool attachment_join(struct attachment *attachment, const struct pool *pool, struct error *err) {
    (void)attachment, (void)pool;
    return refuse_attaching(err);
}

bool attachment_leave(struct attachment *attachment, struct error *err) {
    (void)attachment;
    return refuse_attaching(err);
}

void attachment_release(struct attachment *attachment) {
    (void)attachment;
}

bool capture_snapshot(const struct capture_request *request, struct error *err) {
    (void)request;
    error_set(err, "snapshots work on x86-64 only");
    return error_add_hint(err, "`memtrace delta` shows what was not freed");
}

void exit_watch_consider(struct exit_watch *watch, pid_t pid) {
    (void)watch, (void)pid;
}

void exit_watch_stop(struct exit_watch *watch) {
    (void)watch;
}

void exit_watch_before_exec(pid_t pid) {
    (void)pid;
}

void exit_watch_resume(struct exit_watch *watch) {
    (void)watch;
}

struct patcher *patcher_create(const hook_list *hooks, const struct symbol_places *places) {
    (void)hooks, (void)places;
    return NULL;
}

void patcher_destroy(struct patcher *patcher) {
    (void)patcher;
}

bool patcher_check_hooks(struct patcher *patcher, struct error *err) {
    (void)patcher, (void)err;
    return true;
}

bool patcher_finds_allocator(struct patcher *patcher, const char *path) {
    (void)patcher, (void)path;
    return false;
}

bool patch_server_start(struct patch_server **server, const struct patch_server_start *start,
                        struct error *err) {
    (void)server, (void)start, (void)err;
    return true;
}

void patch_server_stop(struct patch_server *server) {
    (void)server;
}

bool patch_server_write_jumps(struct patch_server *server, struct error *err) {
    (void)server;
    return refuse_attaching(err);
}

bool patch_server_remove_jumps(struct patch_server *server, struct error *err) {
    (void)server;
    return refuse_attaching(err);
}

// program_check() has refused every static program, so nothing comes to these two.
bool injector_check(const struct injector *injector, const char *path, struct error *err) {
    (void)injector;
    return error_set(err, "cannot trace %s: static programs are recorded on x86-64 only", path);
}

bool injector_expect(struct injector *injector, pid_t pid, uint32_t inner_tid, const char *program,
                     struct error *err) {
    (void)pid, (void)inner_tid;
    return injector_check(injector, program, err);
}

void injector_cancel(struct injector *injector, pid_t pid, uint32_t inner_tid) {
    (void)injector, (void)pid, (void)inner_tid;
}

void injector_free(struct injector *injector) {
    (void)injector;
}
