#include "record/linux/children/admission.h"

#include "base/os/clock.h"
#include "base/os/file.h"
#include "record/linux/image/image.h"
#include "record/linux/launch/program_check.h"

#include <fnmatch.h>
#include <sys/stat.h>

enum { CAN_BE_TRACED = 1, CANNOT_BE_TRACED };

static const uint64_t EXPECTED_FOR_NS = NS_PER_SECOND;

void gatekeeper_free(struct gatekeeper *gatekeeper) {
    map_free(&gatekeeper->verdicts);
}

bool gatekeeper_expects_more(const struct gatekeeper *gatekeeper) {
    return gatekeeper->expected &&
           clock_ns(CLOCK_MONOTONIC) - gatekeeper->expected_at_ns < EXPECTED_FOR_NS;
}

// The path as we can open it. The caller frees it.
static char *path_from_here(pid_t pid, const char *path) {
    CLEANUP(memory_cleanup) char *root = memory_format("/proc/%d/root", (int)pid);
    struct stat ours, theirs;
    bool has_other_root = sample_thread_sees_proc() && stat("/", &ours) == 0 &&
                          stat(root, &theirs) == 0 &&
                          (ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino);
    return memory_format("%s%s", has_other_root ? root : "", path);
}

static bool can_be_traced(struct gatekeeper *gatekeeper, const struct visitor *visitor) {
    CLEANUP(memory_cleanup) char *path = path_from_here(visitor->pid, visitor->hello.path);
    struct stat file;
    if (stat(path, &file) != 0)
        return true;
    uint64_t key =
        hash_u64(hash_u64(file.st_dev) + file.st_ino) +
        hash_u64((uint64_t)file.st_ctim.tv_sec * NS_PER_SECOND + (uint64_t)file.st_ctim.tv_nsec);
    if (!map_get(&gatekeeper->verdicts, key)) {
        struct error why;
        CLEANUP(memory_cleanup) char *found = NULL;
        bool is_refused = program_check(path, &found, &why) == PROGRAM_NOT_TRACEABLE;
        map_put(&gatekeeper->verdicts, key, is_refused ? CANNOT_BE_TRACED : CAN_BE_TRACED);
        if (is_refused)
            family_warn(gatekeeper->family, &why);
    }
    return map_get(&gatekeeper->verdicts, key) == CAN_BE_TRACED;
}

static bool is_chosen(const struct recorder_request *request, const struct arrival *arrival) {
    array_each (pattern, &request->programs)
        if (fnmatch(*pattern, path_base_name(arrival->program), 0) == 0 ||
            fnmatch(*pattern, arrival->program, 0) == 0 ||
            fnmatch(*pattern, path_base_name(arrival->arguments.items[0]), 0) == 0)
            return true;
    return request->programs.count == 0;
}

static void admit(struct gatekeeper *gatekeeper, const struct visitor *visitor) {
    struct family *family = gatekeeper->family;
    const struct pool_hello *hello = &visitor->hello;
    bool is_first = visitor->pid == family->first_pid && !gatekeeper->has_met_first;
    bool is_forked = hello->request == POOL_JOINS_AFTER_FORK;
    gatekeeper->has_met_first |= is_first;
    gatekeeper->expected -= !is_first && !is_forked && gatekeeper->expected;
    struct arrival arrival =
        arrival_of(visitor->pid, hello->path, is_first ? family->request->arguments : NULL);
    arrival.socket = visitor->fd;
    arrival.parent_image = is_forked ? hello->parent_image : 0;
    arrival.fork_number = is_forked ? max_u64(hello->fork_number, 1) : 0;
    if (is_forked || is_chosen(family->request, &arrival)) {
        family_add(family, &arrival);
    } else {
        family_supersede(family, visitor->pid, false);
        arrival_free(&arrival);
    }
}

void gatekeeper_answer(struct gatekeeper *gatekeeper) {
    const struct family *family = gatekeeper->family;
    struct visitor visitor;
    if (!doorway_admit(gatekeeper->doorway, &visitor))
        return;
    bool is_welcome = !atomic_load(&family->is_stopping) &&
                      (family->request->pool.follows_forks || visitor.pid == family->first_pid);
    if (visitor.hello.request == POOL_WILL_START) {
        is_welcome = is_welcome && can_be_traced(gatekeeper, &visitor);
        gatekeeper->expected += is_welcome;
        gatekeeper->expected_at_ns =
            is_welcome ? clock_ns(CLOCK_MONOTONIC) : gatekeeper->expected_at_ns;
    } else if (visitor.hello.request == POOL_DID_NOT_START || !is_welcome) {
        gatekeeper->expected -= gatekeeper->expected != 0;
    } else {
        admit(gatekeeper, &visitor);
        return;
    }
    doorway_reply(&visitor.fd, is_welcome, -1);
}
