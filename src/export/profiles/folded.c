// Folded stacks, as flamegraph.pl reads them: "outer;inner WEIGHT".
#include "export/escape.h"
#include "export/export.h"

#include <inttypes.h>
#include <string.h>

struct folding {
    FILE *out;
    enum measure measure;
    byte_array line, name;
    u64_array ends; // Of each name in the line.
};

// A reader would take the 5 of "tile 5" for a weight, as in the two-column form of the format.
static bool ends_in_number(const char *name) {
    const char *space = strrchr(name, ' ');
    return space && space[1 + strspn(space + 1, "0123456789.")] == '\0';
}

static void append_name(struct folding *folding, const char *name) {
    const char *text = escape_line(&folding->name, *name ? name : "(no extension)", ";");
    const char *rest = ends_in_number(text) ? strrchr(text, ' ') : NULL;
    if (rest) {
        bytes_append(&folding->line, text, (size_t)(rest - text));
        bytes_append(&folding->line, "\\x20", strlen("\\x20"));
        text = rest + 1;
    }
    bytes_append(&folding->line, text, strlen(text));
}

static void write_leaf(void *context, const struct leaf *leaf) {
    struct folding *folding = context;
    folding->ends.count = leaf->shared;
    folding->line.count = leaf->shared ? *array_last(&folding->ends) : 0;
    for (size_t i = leaf->shared; i < leaf->length; i++) {
        if (i)
            array_push(&folding->line, ';');
        append_name(folding, leaf->path[i].name);
        array_push(&folding->ends, folding->line.count);
    }
    uint64_t weight = measure_of(folding->measure, leaf->amount);
    if (!weight)
        return;
    fwrite_unlocked(folding->line.items, 1, folding->line.count, folding->out);
    fprintf(folding->out, " %" PRIu64 "\n", weight);
}

bool export_folded(const struct export *export, struct destination *out, struct error *err) {
    struct folding folding = {.out = out->stream, .measure = export->measure};
    bool is_written = export_each_leaf(export, write_leaf, &folding, err);
    array_free(&folding.line);
    array_free(&folding.name);
    array_free(&folding.ends);
    return is_written;
}
