// `memtrace retained`, and `memtrace diff` of two dumps.
#include "analysis/objects/graph/retained.h"
#include "analysis/objects/graph/analysis.h"
#include "analysis/objects/micropython/growth.h"
#include "base/text/units.h"
#include "cli/commands/graph/group.h"
#include "cli/graph_source.h"
#include "cli/graph_tree_output.h"
#include "cli/text/terminal.h"

#include <string.h>

enum { MOST_AXES = 2 };

// What is left of a source once its tree is made, so that two graphs are never held at once.
struct titled_tree {
    struct graph_tree tree;
    struct graph_tree holders; // For `diff`.
    char *title;
};

static void titled_tree_free(struct titled_tree *titled) {
    graph_tree_free(&titled->tree);
    graph_tree_free(&titled->holders);
    free(titled->title);
}

static bool retained_at(struct titled_tree *titled, const struct arguments *arguments,
                        enum option time, struct error *err) {
    CLEANUP(graph_source_close) struct graph_source source = {0};
    if (!graph_source_open(&source, arguments, arguments_text(arguments, time, NULL), err))
        return false;
    CLEANUP(graph_analysis_free) struct graph_analysis analysis = graph_analyse(&source.graph);
    titled->tree = graph_retained_tree(&source.graph, &analysis.paths, &analysis.dominators);
    titled->title = TAKE(source.title);
    return true;
}

bool command_retained(const struct arguments *arguments, struct error *err) {
    struct tree_request request;
    CLEANUP(titled_tree_free) struct titled_tree earlier = {0};
    CLEANUP(titled_tree_free) struct titled_tree later = {0};
    bool is_growth = arguments_has(arguments, OPTION_SINCE);
    if (!tree_request_read(&request, arguments, err) ||
        (is_growth && !retained_at(&earlier, arguments, OPTION_SINCE, err)) ||
        !retained_at(&later, arguments, OPTION_AT, err))
        return false;
    if (is_growth)
        graph_tree_subtract(&later.tree, &earlier.tree);
    CLEANUP(memory_cleanup)
    char *heading = is_growth ? memory_format("Growth from %s to %s", earlier.title, later.title)
                              : memory_format("Retained in %s", later.title);
    graph_tree_print(&later.tree, &request, heading);
    return true;
}

struct dump_axes {
    enum dump_axis items[MOST_AXES];
    size_t count;
};

static bool read_axes(struct dump_axes *axes, const char *text, struct error *err) {
    CLEANUP(memory_cleanup) char *copy = memory_copy_text(text);
    char *rest = NULL, *word = strtok_r(copy, ", ", &rest);
    for (; word && axes->count < MOST_AXES; word = strtok_r(NULL, ", ", &rest)) {
        if (strcasecmp(word, "class") != 0 && strcasecmp(word, "holder") != 0)
            break;
        axes->items[axes->count++] = strcasecmp(word, "class") ? DUMP_BY_HOLDER : DUMP_BY_CLASS;
    }
    if (!word && axes->count)
        return true;
    error_usage(err, "dumps cannot be compared by \"%s\"", text);
    return error_add_hint(err, "give class, holder, or both with a comma");
}

// `side` is 0 for A and 1 for B.
static bool group_dump(struct titled_tree *titled, const struct arguments *arguments, size_t side,
                       const struct dump_axes *axes, struct error *err) {
    const text_array *choices = &arguments->values[OPTION_DUMP];
    const char *choice = choices->count ? choices->items[min_u64(side, choices->count - 1)] : NULL;
    CLEANUP(graph_source_close) struct graph_source source = {0};
    if (!graph_source_open_dump(&source, arguments->operands.items[side], choice, err))
        return false;
    titled->tree = dump_group(source.dump, axes->items, axes->count);
    titled->holders = dump_group(source.dump, &(enum dump_axis){DUMP_BY_HOLDER}, 1);
    titled->title = TAKE(source.title);
    return true;
}

static void print_chief_holder(const struct graph_tree *holders) {
    const struct graph_row *chief = holders->rows.items;
    array_each (row, &holders->rows)
        if (!is_negative(row->self.bytes) && row->self.bytes > chief->self.bytes)
            chief = row;
    if (!chief->self.bytes)
        return;
    printf("Grew most: %s", terminal_style(stdout, STYLE_BOLD));
    terminal_put_text(stdout, strings_get(&holders->names, chief->name), 0);
    printf("%s, by %s.\n", terminal_style(stdout, STYLE_PLAIN),
           format_size(chief->self.bytes).text);
}

bool command_diff_dumps(const struct arguments *arguments, struct error *err) {
    struct tree_request request;
    struct dump_axes axes = {0};
    CLEANUP(titled_tree_free) struct titled_tree earlier = {0};
    CLEANUP(titled_tree_free) struct titled_tree later = {0};
    if (!tree_request_read(&request, arguments, err) ||
        !read_axes(&axes, arguments_text(arguments, OPTION_BY, "class,holder"), err) ||
        !group_dump(&earlier, arguments, 0, &axes, err) ||
        !group_dump(&later, arguments, 1, &axes, err))
        return false;
    graph_tree_subtract(&later.tree, &earlier.tree);
    graph_tree_subtract(&later.holders, &earlier.holders);
    CLEANUP(memory_cleanup)
    char *heading = memory_format("Growth from %s to %s", earlier.title, later.title);
    graph_tree_print(&later.tree, &request, heading);
    if (!request.is_json)
        print_chief_holder(&later.holders);
    return true;
}
