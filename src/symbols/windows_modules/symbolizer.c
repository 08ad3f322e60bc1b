#include "symbols/windows_modules/symbolizer.h"

#include "base/os/file.h"
#include "base/text/json_reader.h"
#include "symbols/windows_modules/pe_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// Version 14 gives wrong lines for frames that are inlined, from a PDB.
enum { OLDEST_VERSION = 15, NEWEST_TRIED = 30 };
enum { MODULE_FD = 3, FIRST_SPARE_FD = 5 };
enum {
    PATIENCE_MILLISECONDS = 300000,
    READ_BYTES = 1 << 16,
    MOST_REPLY_BYTES = 64 << 20,
    MOST_STARTS = 4
};

struct coprocess {
    pid_t pid; // 0 when it is not running.
    int socket;
    ARRAY(char) reply;
};

struct symbolizer {
    struct coprocess coprocess;
    int files[2]; // The module and any PDB, which become its descriptors from MODULE_FD on.
    unsigned starts;
    struct json_value answer;
};

static void coprocess_stop(struct coprocess *coprocess) {
    if (coprocess->pid) {
        close(coprocess->socket);
        kill(coprocess->pid, SIGKILL);
        waitpid(coprocess->pid, NULL, 0);
    }
    coprocess->pid = 0;
    array_free(&coprocess->reply);
}

// It reads and writes one socket. In a group of its own, it does not get the terminal's Ctrl-C.
static bool coprocess_start(struct coprocess *coprocess, const char *const *words, const int *files,
                            int file_count) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    for (int i = 0; i < file_count && files[i] >= 0; i++)
        posix_spawn_file_actions_adddup2(&actions, files[i], MODULE_FD + i);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    bool has_started = posix_spawnp(&coprocess->pid, words[0], &actions, &attributes,
                                    (char *const *)words, environ) == 0;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    coprocess->socket = ends[0];
    if (!has_started) {
        close(ends[0]);
        coprocess->pid = 0;
    }
    return has_started;
}

// Up to the end of a line, or of all its output. NULL if that does not come.
static const char *coprocess_read(struct coprocess *coprocess, bool reads_all) {
    __auto_type reply = &coprocess->reply;
    for (reply->count = 0; reply->count < MOST_REPLY_BYTES;) {
        array_reserve(reply, reply->count + READ_BYTES + 1);
        int ready = poll(&(struct pollfd){.fd = coprocess->socket, .events = POLLIN}, 1,
                         PATIENCE_MILLISECONDS);
        ssize_t got =
            ready > 0 ? read(coprocess->socket, reply->items + reply->count, READ_BYTES) : -1;
        if (ready != 0 && got < 0 && errno == EINTR)
            continue;
        if (got < 0 || (got == 0 && !reads_all))
            return NULL;
        reply->count += (size_t)got;
        reply->items[reply->count] = '\0';
        if (reads_all ? got == 0 : *array_last(reply) == '\n')
            return reply->items;
    }
    return NULL;
}

static char program[4096]; // "" if there is none that will do.
static long newest_found;

static bool try_program(const char *name) {
    static const char label[] = "LLVM version ";
    CLEANUP(coprocess_stop) struct coprocess coprocess = {0};
    const char *text =
        coprocess_start(&coprocess, (const char *[]){name, "--version", NULL}, NULL, 0)
            ? coprocess_read(&coprocess, true)
            : NULL;
    text = text ? strstr(text, label) : NULL;
    long version = text ? strtol(text + strlen(label), NULL, 10) : 0;
    newest_found = version > newest_found ? version : newest_found;
    if (version >= OLDEST_VERSION)
        snprintf(program, sizeof program, "%s", name);
    return *program;
}

static void find_program(void) {
    const char *chosen = getenv("MEMTRACE_SYMBOLIZER");
    if (chosen && *chosen) {
        try_program(chosen);
        return;
    }
    for (int version = NEWEST_TRIED; version >= OLDEST_VERSION; version--) {
        CLEANUP(memory_cleanup) char *name = memory_format("llvm-symbolizer-%d", version);
        if (try_program(name))
            return;
    }
    try_program("llvm-symbolizer");
}

static bool check_program(struct error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_program);
    if (*program)
        return true;
    if (newest_found)
        error_set(err, "Windows names need llvm-symbolizer %d or later, and this one is %ld",
                  OLDEST_VERSION, newest_found);
    else
        error_set(err, "Windows names need llvm-symbolizer %d or later, and there is none",
                  OLDEST_VERSION);
    return error_add_hint(
        err,
        "install it (`apt install llvm-%d`) or name it in MEMTRACE_SYMBOLIZER, then run `memtrace resolve`",
        OLDEST_VERSION);
}

static const struct json_value *member(const struct json_value *object, const char *key) {
    static const struct json_value none = {.kind = JSON_NULL, .text = ""};
    array_each (item, &object->items)
        if (item->key && strcmp(item->key, key) == 0)
            return item;
    return &none;
}

static const char *text_of(const struct json_value *object, const char *key) {
    const char *text = member(object, key)->text;
    return text ? text : "";
}

// A damaged file can make it crash, and it is then started again a few times.
static bool ask(struct symbolizer *symbolizer, uint64_t offset) {
    const char *const words[] = {program,     "--obj=/proc/self/fd/3", "--output-style=JSON",
                                 "--inlines", "--relative-address",    "--no-debuginfod",
                                 NULL};
    struct coprocess *coprocess = &symbolizer->coprocess;
    json_value_free(&symbolizer->answer);
    if (!coprocess->pid && (symbolizer->starts++ >= MOST_STARTS ||
                            !coprocess_start(coprocess, words, symbolizer->files, 2)))
        return false;
    char line[32];
    ssize_t length = snprintf(line, sizeof line, "0x%" PRIx64 "\n", offset);
    const char *reply = send(coprocess->socket, line, (size_t)length, MSG_NOSIGNAL) == length
                            ? coprocess_read(coprocess, false)
                            : NULL;
    struct error ignored;
    if (reply && json_parse(reply, &symbolizer->answer, &ignored))
        return true;
    coprocess_stop(coprocess);
    return false;
}

// It finds a PDB only through a module, and only by the exact path in that. So it gets a module
// that names the PDB which we found, and the real one need not be here at all.
static int make_stub(void) {
    CLEANUP(array_cleanup) byte_array stub = {0};
    pe_file_write_stub(&stub, "/proc/self/fd/4");
    CLEANUP(fd_cleanup) int fd = memfd_create("module", MFD_CLOEXEC);
    return fd >= 0 && file_write_all(fd, stub.items, stub.count)
               ? fcntl(fd, F_DUPFD_CLOEXEC, FIRST_SPARE_FD)
               : -1;
}

struct symbolizer *symbolizer_start(int fd, bool is_pdb, const char *path, struct error *err) {
    if (!check_program(err))
        return NULL;
    struct symbolizer *symbolizer = memory_zeroed(1, sizeof *symbolizer);
    int own_fd = fcntl(fd, F_DUPFD_CLOEXEC, FIRST_SPARE_FD);
    symbolizer->files[0] = is_pdb ? make_stub() : own_fd;
    symbolizer->files[1] = is_pdb ? own_fd : -1;
    bool has_answered = ask(symbolizer, 0);
    const char *complaint = text_of(member(&symbolizer->answer, "Error"), "Message");
    if (has_answered && !*complaint)
        return symbolizer;
    error_set(err, "%s cannot read %s%s%s", program, path, *complaint ? ": " : "", complaint);
    error_add_hint(err, "copy the file again, or try a later LLVM");
    symbolizer_stop(symbolizer);
    return NULL;
}

void symbolizer_stop(struct symbolizer *symbolizer) {
    if (!symbolizer)
        return;
    coprocess_stop(&symbolizer->coprocess);
    fd_cleanup(&symbolizer->files[0]);
    fd_cleanup(&symbolizer->files[1]);
    json_value_free(&symbolizer->answer);
    free(symbolizer);
}

size_t symbolizer_lookup(struct symbolizer *symbolizer, uint64_t offset,
                         struct source_frame frames[SYMBOL_MAX_INLINE_DEPTH]) {
    size_t count = 0;
    if (!ask(symbolizer, offset))
        return 0;
    array_each (level, &member(&symbolizer->answer, "Symbol")->items) {
        const char *function = text_of(level, "FunctionName");
        // The real function must be the last.
        if (count == SYMBOL_MAX_INLINE_DEPTH)
            count--;
        // A symbol table has the names of sections too.
        frames[count++] =
            (struct source_frame){.function = *function == '.' ? "" : function,
                                  .file = text_of(level, "FileName"),
                                  .line = (uint32_t)strtoul(text_of(level, "Line"), NULL, 10)};
    }
    return count == 1 && !*frames->function && !*frames->file ? 0 : count;
}
