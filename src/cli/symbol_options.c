#include "cli/symbol_options.h"

#include <sys/stat.h>

bool symbol_options_read(struct symbol_options *options, const struct arguments *arguments,
                         struct error *err) {
    array_each (directory, &arguments->values[OPTION_DEBUG_DIR])
        array_push(&options->debug_directories, *directory);
    array_each (directory, &arguments->values[OPTION_SYMBOL_PATH]) {
        struct stat status;
        if (stat(*directory, &status) != 0 || !S_ISDIR(status.st_mode)) {
            error_set(err, "--symbol-path %s is not a directory", *directory);
            return error_add_hint(err,
                                  "name the directory that holds the program or its libraries");
        }
        array_push(&options->module_directories, *directory);
        array_push(&options->debug_directories, *directory);
    }
    array_push(&options->debug_directories, "/usr/lib/debug");
    array_push(&options->debug_directories, NULL);
    array_push(&options->module_directories, NULL);
    options->places =
        (struct symbol_places){options->debug_directories.items, options->module_directories.items};
    return true;
}

void symbol_options_free(struct symbol_options *options) {
    array_free(&options->debug_directories);
    array_free(&options->module_directories);
}
