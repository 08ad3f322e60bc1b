// os.h and fd_source.h over POSIX: Linux's own, or what windows/posix/ provides.
#include "base/os/os.h"
#include "base/memory.h"
#include "base/os/fd_source.h"
#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct file_source {
    struct source source;
    int fd;
    bool is_stream;
    uint64_t stream_position;
};

static bool read_file(struct source *source, uint64_t offset, void *data, size_t size,
                      size_t *read_bytes, struct error *err) {
    struct file_source *file = (struct file_source *)source;
    if (file->is_stream && offset != file->stream_position)
        return error_set(err, "it is a stream, which can be read only once and in order");
    while (*read_bytes < size) {
        char *rest = (char *)data + *read_bytes;
        size_t wanted = size - *read_bytes;
        ssize_t got = file->is_stream
                          ? read(file->fd, rest, wanted)
                          : pread(file->fd, rest, wanted, (off_t)(offset + *read_bytes));
        if (got == 0)
            break;
        if (got > 0)
            *read_bytes += (size_t)got;
        else if (errno != EINTR)
            return error_from_errno(err, "reading failed");
    }
    if (file->is_stream)
        file->stream_position += *read_bytes;
    return true;
}

static int fd_of(const struct source *source) {
    return ((const struct file_source *)source)->fd;
}

static uint64_t file_size_bytes(struct source *source) {
    struct stat status;
    if (fstat(fd_of(source), &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    return (uint64_t)status.st_size;
}

static bool is_file_being_written(struct source *source) {
    return file_is_locked(fd_of(source));
}

static void close_file(struct source *source) {
    fd_cleanup(&((struct file_source *)source)->fd);
}

static const struct source_methods FILE_METHODS = {
    .read = read_file,
    .size_bytes = file_size_bytes,
    .is_being_written = is_file_being_written,
    .close = close_file,
};

// Takes the descriptor over. If it is -1, errno says why.
static struct source *adopt_file(int fd, const char *name, bool is_stream, struct error *err) {
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        error_from_errno(err, "opening failed");
        error_add_hint(err, errno == ENOENT
                                ? "check the name; `memtrace record -- PROGRAM` makes a trace"
                                : "check the file's permissions");
    } else if (!is_stream && !S_ISREG(status.st_mode)) {
        error_set(err, S_ISDIR(status.st_mode) ? "it is a directory" : "it is not a regular file");
        error_add_hint(err, "name a .memtrace file on disk");
    } else {
        struct file_source *file = source_create(sizeof *file, &FILE_METHODS, name);
        file->fd = fd;
        file->is_stream = is_stream;
        return &file->source;
    }
    fd_cleanup(&fd);
    return NULL;
}

struct source *source_open(const char *path, struct error *err) {
    // Without O_NONBLOCK, opening a FIFO would wait for a writer.
    return adopt_file(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), path, false, err);
}

bool source_is_missing(const char *path) {
    return access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR);
}

struct source *source_open_fd(int fd, const char *name, struct error *err) {
    return adopt_file(fcntl(fd, F_DUPFD_CLOEXEC, 0), name, false, err);
}

struct source *source_open_stream(int fd, const char *name, struct error *err) {
    return adopt_file(fcntl(fd, F_DUPFD_CLOEXEC, 0), name, true, err);
}

struct scratch_file {
    int fd;
};

struct scratch_file *scratch_file_create(struct error *err) {
    int fd = file_create_temporary(err);
    if (fd < 0) {
        error_set(err, "%s", strerror(errno));
        return NULL;
    }
    struct scratch_file *file = memory_zeroed(1, sizeof *file);
    file->fd = fd;
    return file;
}

void scratch_file_close(struct scratch_file *file) {
    if (file)
        close(file->fd);
    free(file);
}

bool scratch_file_append(struct scratch_file *file, const void *data, size_t size,
                         struct error *err) {
    return file_write_all(file->fd, data, size) || error_set(err, "%s", strerror(errno));
}

bool scratch_file_read(struct scratch_file *file, uint64_t offset, void *data, size_t size,
                       struct error *err) {
    return file_read_at(file->fd, data, size, offset) || error_set(err, "%s", strerror(errno));
}

const char *scratch_file_directory(void) {
    return file_temporary_directory();
}

struct thread_start {
    void (*function)(void *argument);
    void *argument;
};

static void *start_thread(void *argument) {
    const struct thread_start *start = argument;
    start->function(start->argument);
    return NULL;
}

void os_run_on_threads(size_t count, void (*function)(void *argument), void *argument) {
    struct thread_start start = {.function = function, .argument = argument};
    CLEANUP(memory_cleanup) pthread_t *others = memory_zeroed(count, sizeof *others);
    size_t started = 0;
    while (started + 1 < count && pthread_create(&others[started], NULL, start_thread, &start) == 0)
        started++;
    function(argument);
    for (size_t i = 0; i < started; i++)
        pthread_join(others[i], NULL);
}

struct os_monitor {
    pthread_mutex_t mutex;
    pthread_cond_t condition;
};

struct os_monitor *os_monitor_create(void) {
    struct os_monitor *monitor = memory_zeroed(1, sizeof *monitor);
    pthread_mutex_init(&monitor->mutex, NULL);
    pthread_cond_init(&monitor->condition, NULL);
    return monitor;
}

void os_monitor_destroy(struct os_monitor *monitor) {
    pthread_cond_destroy(&monitor->condition);
    pthread_mutex_destroy(&monitor->mutex);
    free(monitor);
}

void os_monitor_lock(struct os_monitor *monitor) {
    pthread_mutex_lock(&monitor->mutex);
}

void os_monitor_unlock(struct os_monitor *monitor) {
    pthread_mutex_unlock(&monitor->mutex);
}

void os_monitor_wait(struct os_monitor *monitor) {
    pthread_cond_wait(&monitor->condition, &monitor->mutex);
}

void os_monitor_wake_all(struct os_monitor *monitor) {
    pthread_cond_broadcast(&monitor->condition);
}

FILE *text_stream_open(struct text_stream *stream) {
    *stream = (struct text_stream){0};
    stream->out = memory_checked(open_memstream(&stream->text, &stream->length));
    return stream->out;
}

char *text_stream_close(struct text_stream *stream) {
    // Writing to memory fails only when there is none left.
    bool is_whole = !ferror(stream->out);
    is_whole &= fclose(stream->out) == 0;
    stream->out = NULL;
    if (!is_whole)
        memory_exhausted();
    return memory_checked(stream->text);
}
