#include "cli/graph_source.h"

#include "analysis/objects/micropython/dump.h"
#include "base/os/file.h"
#include "base/text/units.h"
#include "cli/text/terminal.h"
#include "ingest/import.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_NOTICES_SHOWN = 5 };

static bool is_standard_input(const char *path) {
    return strcmp(path, "-") == 0;
}

// Only a regular file can be looked at and then read again, so a pipe is taken for a dump.
static bool is_recording(const char *path) {
    struct stat status;
    if ((is_standard_input(path) ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0 ||
        !S_ISREG(status.st_mode))
        return false;
    off_t position = is_standard_input(path) ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1;
    struct error unused;
    CLEANUP(input_close) struct input input = {0};
    bool is_known =
        input_open(&input, path, INPUT_NEEDS_WRITER, &unused) && input.kind != INPUT_UNKNOWN;
    if (position >= 0)
        lseek(STDIN_FILENO, position, SEEK_SET);
    return is_known;
}

static void print_warnings(const struct dump *dump, const char *path) {
    array_each (original, &dump->warnings) {
        struct error warning = *original;
        error_add_context(&warning, "%s", path);
        terminal_print_warning(&warning);
    }
    for (size_t i = 0; i < min_u64(dump->notices.count, MOST_NOTICES_SHOWN); i++) {
        fputs("notice from the dump: ", stderr);
        terminal_put_text(stderr, dump_text(dump, dump->notices.items[i]), 0);
        fputc('\n', stderr);
    }
    if (dump->notices.count > MOST_NOTICES_SHOWN)
        fputs("memtrace: it has more notices; `objects --summary --json` lists them\n", stderr);
}

bool graph_source_open_dump(struct graph_source *source, const char *path, const char *choice,
                            struct error *err) {
    uint64_t number = 0;
    if (choice && (!parse_count(choice, &number) || !number)) {
        error_usage(err, "--dump does not take \"%s\"", choice);
        return error_add_hint(err, "give a number, from 1 for the log's first dump");
    }
    CLEANUP(fd_cleanup)
    int fd = is_standard_input(path) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                     : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    const char *name = is_standard_input(path) ? INPUT_STANDARD_NAME : path;
    if (fd < 0) {
        bool is_missing = errno == ENOENT;
        error_from_errno(err, "cannot read %s", name);
        return error_add_hint(err, is_missing ? "check the name" : "check the file's permissions");
    }
    struct stat status;
    if (isatty(fd) || (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode))) {
        error_set(err, "cannot read %s: it is a %s", name, isatty(fd) ? "terminal" : "directory");
        return error_add_hint(err, "name a dump, a console log that holds one, or a trace");
    }
    if (!(source->dump = dump_read(fd, name, number, &source->graph, err)))
        return false;
    source->title =
        source->dump->dump_count > 1
            ? memory_format("dump %" PRIu64 " of %s", source->dump->number, path_base_name(name))
            : memory_copy_text(path_base_name(name));
    print_warnings(source->dump, name);
    return true;
}

bool graph_source_open(struct graph_source *source, const struct arguments *arguments,
                       const char *time, struct error *err) {
    const char *path = arguments->operands.items[0];
    const char *choice = arguments_text(arguments, OPTION_DUMP, NULL);
    bool is_trace = is_recording(path);
    if (is_trace && !choice)
        return graph_source_open_trace(source, arguments, time, err);
    if (is_trace) {
        error_usage(err, "%s is a trace, and --dump is for logs", path);
        return error_add_hint(err, "choose a snapshot with --at");
    }
    if (!graph_source_open_dump(source, path, choice, err))
        return false;
    if (!time)
        return true;
    error_usage(err, "%s is a dump, which has no times", path);
    return error_add_hint(err, "--dump N chooses among a log's dumps, and `memtrace diff` "
                               "compares two");
}

void graph_source_close(struct graph_source *source) {
    if (source->close)
        source->close(source->context);
    dump_free(source->dump);
    graph_free(&source->graph);
    free(source->title);
    *source = (struct graph_source){0};
}

bool graph_source_find(const struct graph_source *source, const char *text, uint32_t *object,
                       struct error *err) {
    uint64_t address;
    if (!parse_address(text, &address)) {
        error_usage(err, "\"%s\" is not an address", text);
        return error_add_hint(err, "give it in hex; `memtrace objects FILE --find TEXT` looks up "
                                   "objects by name");
    }
    if ((*object = graph_object_at(&source->graph, address)) != GRAPH_NONE)
        return true;
    error_set(err, "%s has no object at 0x%" PRIx64, source->title, address);
    return error_add_hint(err, source->dump ? "dumps leave out bytecode, closure cells and what "
                                              "only running frames hold; --find of `memtrace "
                                              "objects` lists what is there"
                                            : "it was not live then; `memtrace search` tells when "
                                              "it was");
}
