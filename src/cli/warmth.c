#include "cli/warmth.h"

#include "base/bytes.h"
#include "base/os/file.h"

#include <string.h>

static void forget_names(struct warmth *warmth) {
    outlines_free(&warmth->outlines);
    namer_free(&warmth->namer);
    warmth->namer = (struct namer){0};
    array_free(&warmth->hiding);
}

void warmth_free(struct warmth *warmth) {
    forget_names(warmth);
    trace_close(TAKE(warmth->trace));
}

static bool is_same_version(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           memcmp(&a->st_ctim, &b->st_ctim, sizeof a->st_ctim) == 0;
}

bool warmth_renew(struct warmth *warmth, int fd, const char *path, struct hiding hiding,
                  struct error *err) {
    struct stat version;
    if (fstat(fd, &version) != 0)
        return error_from_errno(err, "cannot read %s", path);
    if (!warmth->trace || !is_same_version(&version, &warmth->version)) {
        warmth_free(warmth);
        warmth->version = version;
        if (!(warmth->trace = trace_open_fd(fd, path, TRACE_CHECK_AS_READ, err)))
            return false;
    }
    byte_array spelled = {0};
    array_push(&spelled, hiding.shows_noise);
    array_each (pattern, &hiding.patterns)
        bytes_append(&spelled, *pattern, strlen(*pattern) + 1);
    if (!warmth->hiding.items || spelled.count != warmth->hiding.count ||
        memcmp(spelled.items, warmth->hiding.items, spelled.count) != 0)
        forget_names(warmth);
    array_free(&warmth->hiding);
    warmth->hiding = spelled;
    return true;
}
