#include "export/parquet/partition.h"

#include "base/bytes.h"
#include "base/os/file.h"
#include "base/os/file_system.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_NAME_BYTES = 240 };

// As Hive escapes a partition's value. The name is UTF-8 already.
static void append_escaped(byte_array *out, const char *name) {
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        char escape[sizeof "%ff"];
        snprintf(escape, sizeof escape, "%%%02X", *at);
        bool is_plain = *at >= 0x80 || isalnum(*at) || strchr("._-", *at);
        bytes_append(out, is_plain ? (const char *)at : escape, is_plain ? 1 : strlen(escape));
    }
    array_push(out, 0);
}

static bool is_table(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot && strcmp(dot, ".parquet") == 0;
}

static bool each_table(const char *path, int (*act)(const char *table_path)) {
    DIR *directory = opendir(path);
    if (!directory)
        return false;
    bool is_done = true;
    for (struct dirent *entry; is_done && (entry = readdir(directory));) {
        CLEANUP(memory_cleanup) char *table_path = memory_format("%s/%s", path, entry->d_name);
        is_done = !is_table(entry->d_name) || act(table_path) == 0;
    }
    int cause = errno;
    closedir(directory);
    errno = cause;
    return is_done;
}

static int sync_table(const char *path) {
    CLEANUP(fd_cleanup) int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd < 0 ? -1 : fsync(fd);
}

// Anything else that somebody put there stays.
static void remove_tables(const char *path) {
    each_table(path, unlink);
    rmdir(path);
}

// Its last holder removes it, so the one that was opened may be gone by the time it is locked.
static int lock_staging(const char *path) {
    for (;;) {
        if (mkdir(path, ACCESSPERMS) != 0 && errno != EEXIST)
            return -1;
        struct stat status;
        if (lstat(path, &status) == 0 && !S_ISDIR(status.st_mode)) {
            errno = ENOTDIR; // A link could lead the removal of tables elsewhere.
            return -1;
        }
        int fd = file_lock_directory(path);
        if (fd >= 0 || errno != ENOENT)
            return fd;
    }
}

static bool cannot_write(const char *path, struct error *err) {
    error_from_errno(err, "cannot write %s", path);
    return error_add_hint(err, "give -o a directory that is yours and has room");
}

bool partition_begin(struct partition *partition, const char *directory, const char *run,
                     struct error *err) {
    CLEANUP(array_cleanup) byte_array escaped = {0};
    append_escaped(&escaped, run);
    if (!*run || escaped.count > LONGEST_NAME_BYTES) {
        error_set(err, "a run cannot be called \"%s\"", run);
        return error_add_hint(err, "give --run a name of 1 to %d bytes",
                              LONGEST_NAME_BYTES / 3 - 1);
    }
    partition->path = memory_format("%s/run=%s", directory, (const char *)escaped.items);
    partition->staging = memory_format("%s/.draft-%s", directory, (const char *)escaped.items);
    if (!file_make_directory(directory, false) ||
        (partition->lock_fd = lock_staging(partition->staging)) < 0)
        return cannot_write(directory, err);
    partition->draft = memory_format("%s/new", partition->staging);
    remove_tables(partition->draft); // Of an export that was killed.
    return mkdir(partition->draft, ACCESSPERMS) == 0 || errno == EEXIST ||
           cannot_write(directory, err);
}

// Where directories cannot be exchanged, as on NFS, the run is absent for a moment.
static bool replace_in_two_steps(const struct partition *partition) {
    CLEANUP(memory_cleanup) char *old = memory_format("%s/old", partition->staging);
    remove_tables(old);
    if (rename(partition->path, old) != 0)
        return false;
    if (rename(partition->draft, partition->path) == 0) {
        remove_tables(old);
        return true;
    }
    int cause = errno;
    rename(old, partition->path);
    errno = cause;
    return false;
}

bool partition_commit(struct partition *partition, struct error *err) {
    if (rename(partition->draft, partition->path) == 0)
        return true;
    // The earlier tables must not go before the new ones are on the disk.
    if ((errno != ENOTEMPTY && errno != EEXIST) || !each_table(partition->draft, sync_table))
        return cannot_write(partition->path, err);
    partition->has_replaced = true;
    return file_exchange(partition->draft, partition->path) ||
           ((errno == EINVAL || errno == ENOSYS) && replace_in_two_steps(partition)) ||
           cannot_write(partition->path, err);
}

void partition_free(struct partition *partition) {
    if (partition->draft) {
        remove_tables(partition->draft);
        rmdir(partition->staging);
        close(partition->lock_fd);
    }
    free(partition->path);
    free(partition->staging);
    free(partition->draft);
}
