#include "record/linux/image/trace_files.h"

#include "base/os/file.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>

enum { MOST_NAME_BYTES = 40 };

static const char SUFFIX[] = ".memtrace";

static bool open_first(struct output_file *file, const char *asked_path, const char *program_path,
                       struct error *err) {
    if (!asked_path)
        return output_file_create_unique(file, path_base_name(program_path), err);
    CLEANUP(fd_cleanup) int program_fd = open(program_path, O_PATH | O_CLOEXEC);
    return output_file_check_differs(asked_path, program_fd, err) &&
           output_file_open(file, asked_path, err);
}

// NULL for a file that has no directory to put others in. The caller frees it.
static char *stem_of(const struct output_file *file) {
    if (!file->is_regular || strncmp(file->path, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
        strcmp(file->path, "/dev/stdout") == 0)
        return NULL;
    size_t length = strlen(file->path);
    if (length > strlen(SUFFIX) && strcmp(file->path + length - strlen(SUFFIX), SUFFIX) == 0)
        length -= strlen(SUFFIX);
    return memory_format("%.*s", (int)length, file->path);
}

bool trace_files_open(struct trace_files *files, const struct recorder_request *request,
                      const char *program_path, struct error *err) {
    if (!open_first(&files->first, request->output_path, program_path, err))
        return false;
    if (request->recording.keep_bytes && !files->first.is_regular) {
        error_set(err, "--keep replaces its file again and again, and %s is not a regular file",
                  files->first.path);
        return error_add_hint(err, "name an ordinary file with -o");
    }
    files->stem = stem_of(&files->first);
    return true;
}

void trace_files_close(struct trace_files *files) {
    output_file_cleanup(&files->first);
    free(files->stem);
}

struct output_file trace_files_take_first(struct trace_files *files) {
    struct output_file file = files->first;
    files->first = (struct output_file){0};
    return file;
}

bool trace_files_create_other(const struct trace_files *files, const char *program, pid_t pid,
                              struct output_file *file, struct error *err) {
    CLEANUP(memory_cleanup)
    char *name = memory_format("%.*s", MOST_NAME_BYTES, path_base_name(program));
    for (char *letter = name; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && !strchr("+-._", *letter))
            *letter = '_';
    CLEANUP(memory_cleanup) char *stem = memory_format("%s.%s.%d", files->stem, name, (int)pid);
    return output_file_create_unique(file, stem, err);
}
