#include "symbols/search/path_list.h"

#include "base/os/os.h"

#include <stdarg.h>
#include <string.h>

enum { MOST_DESCRIBED = 6 };

static void drop_double_slashes(char *path) {
    char *kept = path;
    for (const char *at = path; *at; at++)
        if (at[0] != '/' || at[1] != '/')
            *kept++ = *at;
    *kept = '\0';
}

const char *path_list_add(path_list *list, const char *format, ...) {
    struct text_stream stream;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(text_stream_open(&stream), format, arguments);
    va_end(arguments);
    CLEANUP(memory_cleanup) char *path = text_stream_close(&stream);
    drop_double_slashes(path);
    array_each (known, list)
        if (strcmp(*known, path) == 0)
            return NULL;
    array_push(list, TAKE(path));
    return *array_last(list);
}

void path_list_free(path_list *list) {
    array_each (path, list)
        free(*path);
    array_free(list);
}

char *path_list_describe(const path_list *list) {
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    for (size_t i = 0; i < min_u64(list->count, MOST_DESCRIBED); i++) {
        if (i > 0)
            fputs(i + 1 == list->count ? " and " : ", ", out);
        fputs(list->items[i], out);
    }
    if (list->count > MOST_DESCRIBED)
        fprintf(out, " and %zu more", list->count - MOST_DESCRIBED);
    return text_stream_close(&stream);
}
