// Drives src/symbols for the tests: symbolize [-s] [-b BUILD_ID] [-d DEBUG_DIRECTORY]... MODULE
//
// Reads one hexadecimal address a line. For each it prints a line of tab-separated fields:
// function, file and line for every frame, innermost first. The build id defaults to the module's.
// With -s, each line ends with the start of a nameless function, in decimal.
#include "base/os/file.h"
#include "symbols/demangle.h"
#include "symbols/elf/elf_file.h"
#include "symbols/symbol_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static bool prints_starts;

static char *read_build_id(const char *path) {
    struct error ignored;
    CLEANUP(elf_file_cleanup) struct elf_file *file = elf_file_open(path, &ignored);
    return memory_copy_text(file ? file->build_id : "");
}

static struct symbol_file *open_symbols(struct symbol_request request, struct error *err) {
    CLEANUP(fd_cleanup) int fd = open(request.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    CLEANUP(memory_cleanup) char *own_id = request.build_id ? NULL : read_build_id(request.path);
    request.fd = fd;
    if (own_id)
        request.build_id = own_id;
    return symbol_file_open(&request, err);
}

static void *answer_addresses(void *file) {
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        // An empty line asks for the answers so far.
        if (line[0] == '\n') {
            fflush(stdout);
            continue;
        }
        struct symbol_answer answer = symbol_file_lookup(file, strtoull(line, NULL, 16));
        const struct source_frame *frames = answer.frames;
        for (size_t i = 0; i < answer.frame_count; i++)
            printf("%s%s\t%s\t%" PRIu32, i ? "\t" : "", frames[i].function, frames[i].file,
                   frames[i].line);
        if (prints_starts)
            printf("%" PRIu64, answer.function_start);
        putchar('\n');
    }
    return NULL;
}

static bool answer_on_large_stack(struct symbol_file *file) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    bool ran = pthread_attr_setstacksize(&attributes, DEMANGLE_STACK_BYTES) == 0 &&
               pthread_create(&thread, &attributes, answer_addresses, file) == 0 &&
               pthread_join(thread, NULL) == 0;
    pthread_attr_destroy(&attributes);
    if (!ran)
        fputs("error: cannot start a thread\n", stderr);
    return ran;
}

int main(int argc, char **argv) {
    CLEANUP(array_cleanup) text_array directories = {0};
    struct symbol_request request = {0};
    int option;
    while ((option = getopt(argc, argv, "sb:d:")) != -1 && option != '?') {
        if (option == 's')
            prints_starts = true;
        else if (option == 'b')
            request.build_id = optarg;
        else
            array_push(&directories, optarg);
    }
    if (option != -1 || optind != argc - 1) {
        fputs("usage: symbolize [-s] [-b BUILD_ID] [-d DEBUG_DIRECTORY]... MODULE\n", stderr);
        return 2;
    }
    array_push(&directories, NULL);
    request.path = argv[optind];
    request.debug_directories = directories.items;

    struct error err;
    struct symbol_file *file = open_symbols(request, &err);
    if (!file) {
        fprintf(stderr, "error: %s\nhint: %s\n", err.message, err.hint);
        return 1;
    }
    bool ran = answer_on_large_stack(file);
    symbol_file_close(file);
    return ran ? 0 : 1;
}
