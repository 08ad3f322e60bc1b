#include "record/trace_files.h"

#include "base/os/file.h"
#include "record/parallel_job.h"
#include "record/program_file.h"

#include <ctype.h>
#include <string.h>

enum { MOST_NAME_BYTES = 40 };

static const char SUFFIX[] = ".memtrace";

// The caller frees it.
static char *stem_of(const char *path) {
    size_t length = strlen(path);
    if (length > strlen(SUFFIX) && strcmp(path + length - strlen(SUFFIX), SUFFIX) == 0)
        length -= strlen(SUFFIX);
    return memory_format("%.*s", (int)length, path);
}

// Several recorders may be given one -o, as the ranks of an MPI job are. The first gets that file.
// A refusal would leave the whole job waiting for the others, so each of them gets one beside it.
static bool open_asked(struct output_file *file, const struct recorder_request *request,
                       struct error *err) {
    const char *path = request->output_path;
    long rank = parallel_job_rank();
    if (!output_file_open_if_free(file, path, err))
        return false;
    if (file->path && rank != NO_RANK && output_file_has_directory(file) &&
        parallel_job_has_written(file->fd)) {
        file->is_new = false;
        output_file_cleanup(file);
    }
    if (file->path)
        return true;

    CLEANUP(memory_cleanup) char *stem = stem_of(path);
    CLEANUP(memory_cleanup)
    char *own_stem = rank == NO_RANK ? NULL : memory_format("%s.rank%ld", stem, rank);
    if (!output_file_create_unique(file, own_stem ? own_stem : stem, err))
        return false;
    struct error warning;
    error_set(&warning, "another memtrace has %s, so this trace goes to %s", path, file->path);
    request->on_warning(&warning);
    return true;
}

static bool open_first(struct output_file *file, const struct recorder_request *request,
                       const char *program_path, struct error *err) {
    if (!request->output_path)
        return output_file_create_unique(file, path_base_name(program_path), err);
    CLEANUP(fd_cleanup) int program_fd = program_file_open(program_path);
    return output_file_check_differs(request->output_path, program_fd, err) &&
           open_asked(file, request, err);
}

bool trace_files_open(struct trace_files *files, const struct recorder_request *request,
                      const char *program_path, struct error *err) {
    if (!open_first(&files->first, request, program_path, err))
        return false;
    if (request->recording.keep_bytes && !files->first.is_regular) {
        error_set(err, "--keep replaces its file again and again, and %s is not a regular file",
                  files->first.path);
        return error_add_hint(err, "name an ordinary file with -o");
    }
    if (output_file_has_directory(&files->first))
        files->stem = stem_of(files->first.path);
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
