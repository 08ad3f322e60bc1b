#include "symbols/search/split_search.h"

#include "base/path.h"

#include <string.h>

path_list split_search_packages(const struct symbol_request *request,
                                const struct elf_file *debug) {
    static const char suffix[] = ".debug";
    path_list paths = {0};
    path_list_add(&paths, "%s.dwp", request->path);
    path_list_add(&paths, "%s.dwp", debug->real_path);
    const char *extension = strrchr(debug->real_path, '.');
    if (extension && strcmp(extension, suffix) == 0)
        path_list_add(&paths, "%.*s.dwp", (int)(extension - debug->real_path), debug->real_path);
    for (const char *const *root = request->debug_directories; root && *root; root++) {
        extension = strrchr(*root, '.');
        if (extension && strcmp(extension, ".dwp") == 0) {
            path_list_add(&paths, "%s", *root);
            continue;
        }
        path_list_add(&paths, "%s/%s.dwp", *root, path_base_name(request->path));
        path_list_add(&paths, "%s/%s.dwp", *root, request->path);
    }
    return paths;
}

static void add_directory_of(path_list *directories, const char *path) {
    int length = (int)(path_base_name(path) - path);
    path_list_add(directories, "%.*s", length ? length : 1, length ? path : ".");
}

path_list split_search_directories(const struct symbol_request *request,
                                   const struct elf_file *debug) {
    path_list directories = {0};
    add_directory_of(&directories, debug->real_path);
    add_directory_of(&directories, request->path);
    for (const char *const *root = request->debug_directories; root && *root; root++)
        path_list_add(&directories, "%s", *root);
    return directories;
}

path_list split_search_files(const path_list *directories, const char *name,
                             const char *unit_directory) {
    CLEANUP(memory_cleanup)
    char *as_compiled = name[0] == '/' || !unit_directory
                            ? memory_copy_text(name)
                            : memory_format("%s/%s", unit_directory, name);
    path_list paths = {0};
    if (as_compiled[0] == '/')
        path_list_add(&paths, "%s", as_compiled);
    array_each (directory, directories) {
        path_list_add(&paths, "%s/%s", *directory, path_base_name(name));
        path_list_add(&paths, "%s/%s", *directory, name);
    }
    // A mirror of the file system, or a build whose paths were made relative.
    array_each (directory, directories)
        path_list_add(&paths, "%s/%s", *directory, as_compiled);
    return paths;
}
