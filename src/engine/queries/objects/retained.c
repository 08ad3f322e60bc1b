#include "engine/queries/objects/retained.h"

#include "analysis/objects/graph/analysis.h"
#include "analysis/objects/graph/retained.h"
#include "analysis/objects/micropython/growth.h"
#include "base/text/units.h"
#include "engine/json/objects.h"
#include "engine/queries/objects/graph_source.h"

#include <string.h>
#include <strings.h>

enum { MOST_AXES = 2 };

void graph_tree_answer_free(struct graph_tree_answer *found) {
    graph_tree_free(&found->tree);
    graph_tree_free(&found->holders);
    free(found->title);
    free(found->earlier_title);
}

static void free_retained(void *data) {
    graph_tree_answer_free(data);
}

static bool read_options(struct graph_tree_options *options, const struct request *request,
                         struct error *err) {
    static const char *const orders[] = {
        [GRAPH_BY_BYTES] = "bytes", [GRAPH_BY_COUNT] = "count", [GRAPH_BY_NAME] = "name", NULL};
    size_t order = GRAPH_BY_BYTES;
    if (!request_choice(request, OPTION_SORT_TREE, orders, &order, err))
        return false;
    *options = (struct graph_tree_options){.order = (enum graph_order)order,
                                           .depth = UINT64_MAX,
                                           .under = request->values[OPTION_UNDER]};
    return request_count(request, OPTION_TOP, &options->top, err) &&
           request_count(request, OPTION_DEPTH, &options->depth, err);
}

// The graph goes as soon as its tree is made, so that two are never held at once.
static bool retained_at(struct graph_tree_answer *found, struct answer *answer, enum option time,
                        struct error *err) {
    CLEANUP(graph_source_close) struct graph_source source = {0};
    if (!graph_source_open(&source, answer, request_text(answer->request, time, NULL), err) ||
        !graph_source_require_references(&source, err))
        return false;
    CLEANUP(graph_analysis_free) struct graph_analysis analysis = graph_analyse(&source.graph);
    found->tree = graph_retained_tree(&source.graph, &analysis.paths, &analysis.dominators);
    found->title = TAKE(source.title);
    return true;
}

static bool find_retained(struct answer *answer, struct error *err) {
    struct graph_tree_answer *found = answer->data;
    if (!read_options(&found->options, answer->request, err))
        return false;
    if (!request_has(answer->request, OPTION_SINCE))
        return retained_at(found, answer, OPTION_AT, err);
    CLEANUP(graph_tree_answer_free) struct graph_tree_answer earlier = {0};
    if (!retained_at(&earlier, answer, OPTION_SINCE, err) ||
        !retained_at(found, answer, OPTION_AT, err))
        return false;
    graph_tree_subtract(&found->tree, &earlier.tree);
    found->earlier_title = TAKE(earlier.title);
    return true;
}

static bool write_retained(const struct answer *answer, struct json_writer *json,
                           struct error *err) {
    (void)err;
    const struct graph_tree_answer *found = answer->data;
    json_graph_tree(json, NULL, &found->tree, found->options);
    return true;
}

const struct query RETAINED_QUERY = {
    .syntax = {.name = "retained",
               .operands = "DUMP|TRACE",
               .least_operands = 1,
               .most_operands = 1,
               .options = OPTION_LIST(GRAPH_OPTIONS, OPTION_SINCE, OPTION_DEPTH, OPTION_UNDER,
                                      OPTION_SORT_TREE)},
    .data_bytes = sizeof(struct graph_tree_answer),
    .find = find_retained,
    .aspects = ASPECT_SNAPSHOT,
    .write_json = write_retained,
    .free_data = free_retained,
    .opens_own_inputs = true,
};

struct dump_axes {
    enum dump_axis items[MOST_AXES];
    size_t count;
};

static bool read_axes(struct dump_axes *axes, const char *text, struct error *err) {
    CLEANUP(memory_cleanup) char *copy = memory_copy_text(text);
    char *rest = NULL, *word = strtok_r(copy, ", ", &rest);
    for (; word && axes->count < MOST_AXES; word = strtok_r(NULL, ", ", &rest)) {
        if (strcasecmp(word, "class") == 0 || strcasecmp(word, "type") == 0)
            axes->items[axes->count++] = DUMP_BY_CLASS;
        else if (strcasecmp(word, "holder") == 0)
            axes->items[axes->count++] = DUMP_BY_HOLDER;
        else
            break;
    }
    if (!word && axes->count)
        return true;
    error_usage(err, "dumps cannot be compared by \"%s\"", text);
    return error_add_hint(err, "give class, holder, or both with a comma");
}

// A map of mem_info(1) has classes alone, and is taken to learn how large a request can be met.
static bool group_map(struct graph_tree_answer *found, const struct graph_source *source,
                      const struct dump_axes *asked, struct error *err) {
    static const enum dump_axis by_class[] = {DUMP_BY_CLASS};
    for (size_t i = 0; asked && i < asked->count; i++)
        if (asked->items[i] == DUMP_BY_HOLDER)
            return graph_source_require_references(source, err);
    const struct dump *dump = source->dump;
    found->tree = dump_group(dump, by_class, COUNT_OF(by_class));
    found->holders = graph_tree_create();
    found->title =
        memory_format("%s (largest free run %s)", source->title,
                      format_size(gc_table_largest_run(&dump->gc) * dump->block_bytes).text);
    return true;
}

static bool group_dump(struct graph_tree_answer *found, struct answer *answer, size_t operand,
                       const struct dump_axes *axes, bool *is_map, struct error *err) {
    static const enum dump_axis by_holder[] = {DUMP_BY_HOLDER};
    const text_array *choices = &answer->request->values[OPTION_DUMP];
    const char *choice =
        choices->count ? choices->items[min_u64(operand, choices->count - 1)] : NULL;
    CLEANUP(graph_source_close) struct graph_source source = {0};
    if (!graph_source_open_dump(&source, answer, request_operand(answer->request, operand), choice,
                                err))
        return false;
    *is_map = dump_lacks_references(source.dump);
    if (*is_map)
        return group_map(found, &source, request_has(answer->request, OPTION_BY) ? axes : NULL,
                         err);
    found->tree = dump_group(source.dump, axes->items, axes->count);
    found->holders = dump_group(source.dump, by_holder, COUNT_OF(by_holder));
    found->title = TAKE(source.title);
    return true;
}

bool graph_tree_answer_diff_dumps(struct graph_tree_answer *found, struct answer *answer,
                                  struct error *err) {
    struct dump_axes axes = {0};
    bool is_earlier_map = false, is_later_map = false;
    CLEANUP(graph_tree_answer_free) struct graph_tree_answer earlier = {0};
    if (!read_options(&found->options, answer->request, err) ||
        !read_axes(&axes, request_text(answer->request, OPTION_BY, "class,holder"), err) ||
        !group_dump(&earlier, answer, 0, &axes, &is_earlier_map, err) ||
        !group_dump(found, answer, 1, &axes, &is_later_map, err))
        return false;
    if (is_earlier_map != is_later_map) {
        error_set(err,
                  "one is a map from mem_info(1) and the other an object dump, whose types differ");
        return error_add_hint(err, "compare two of one kind");
    }
    graph_tree_subtract(&found->tree, &earlier.tree);
    graph_tree_subtract(&found->holders, &earlier.holders);
    found->earlier_title = TAKE(earlier.title);
    return true;
}
