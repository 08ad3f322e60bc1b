#include "engine/request/analysis_options.h"

#include "base/text/units.h"

#include <string.h>

static bool read_axes(const struct request *request, struct axes *axes, struct error *err) {
    const char *perspective = request_text(request, OPTION_PERSPECTIVE, NULL);
    const char *along = request_text(request, OPTION_ALONG, "heap,stack");
    if (!perspective)
        return axes_parse(request_text(request, OPTION_BY, along), axes, err);
    if (!request_has(request, OPTION_BY))
        return axes_of_perspective(perspective, axes, err);
    error_usage(err, "--by and --perspective both say how to group blocks");
    return error_add_hint(err, "give one of them");
}

static bool read_share(const char *text, double *share, struct error *err) {
    char *end;
    *share = strtod(text, &end) / 100;
    if (end > text && strcmp(end + (*end == ' '), "%") == 0 && *share >= 0 && *share <= 1)
        return true;
    error_usage(err, "\"%s\" is not a share", text);
    return error_add_hint(err, "give --min-share a percentage from 0%% to 100%%, such as 0.5%%");
}

static bool read_ids(const char *text, struct map *expanded, struct error *err) {
    CLEANUP(memory_cleanup) char *copy = memory_copy_text(text);
    for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
        uint64_t id;
        if (!*word)
            continue;
        if (!parse_address(word, &id) || id > UINT32_MAX) {
            error_usage(err, "\"%s\" is not the id of a node", word);
            return error_add_hint(err, "give --expand ids of up to 8 hex digits, with commas");
        }
        map_put(expanded, id, true);
    }
    return true;
}

bool request_tree_options(const struct request *request, struct axes *axes, struct map *expanded,
                          struct tree_options *options, struct error *err) {
    static const char *const orders[] = {
        [ORDER_BY_BYTES] = "bytes", [ORDER_BY_COUNT] = "count", [ORDER_BY_NAME] = "name", NULL};
    size_t order = ORDER_BY_BYTES;
    if (!read_axes(request, axes, err) ||
        !request_choice(request, OPTION_SORT_TREE, orders, &order, err) ||
        !request_count(request, OPTION_TOP, &options->top, err) ||
        !request_count(request, OPTION_DEPTH, &options->depth, err) ||
        !read_share(request_text(request, OPTION_MIN_SHARE, "0%"), &options->least_share, err))
        return false;
    array_each (ids, &request->values[OPTION_EXPAND])
        if (!read_ids(*ids, expanded, err))
            return false;
    options->axes = axes;
    options->order = (enum tree_order)order;
    options->under = request->values[OPTION_UNDER];
    options->match = request_text(request, OPTION_MATCH, NULL);
    options->expanded = request_has(request, OPTION_EXPAND) ? expanded : NULL;
    options->shows_root_alone = request_has(request, OPTION_DEPTH) && options->depth == 0;
    return true;
}

struct filter_texts request_filters(const struct request *request) {
    return (struct filter_texts){
        .heaps = request->values[OPTION_HEAP],
        .threads = request->values[OPTION_THREAD],
        .scopes = request->values[OPTION_SCOPE],
        .functions = request->values[OPTION_IN],
        .min_size = request_text(request, OPTION_MIN_SIZE, NULL),
        .max_size = request_text(request, OPTION_MAX_SIZE, NULL),
        .allocated = request_text(request, OPTION_ALLOCATED, NULL),
        .freed = request_text(request, OPTION_FREED, NULL),
    };
}

static bool has_text(const text_array *texts, const char *wanted) {
    array_each (text, texts)
        if (strcmp(*text, wanted) == 0)
            return true;
    return false;
}

struct hiding request_hiding(const struct request *request) {
    bool shows_all = request_has(request, OPTION_ALL_FRAMES);
    struct hiding hiding = {.shows_noise = shows_all, .credits_innermost = shows_all};
    array_copy(&hiding.patterns, &request->values[OPTION_HIDE]);
    if (shows_all)
        return hiding;
    array_each (pattern, &request->saved.hidden)
        array_push(&hiding.patterns, *pattern);
    array_copy(&hiding.own, &request->values[OPTION_OWN]);
    array_copy(&hiding.not_own, &request->values[OPTION_NOT_OWN]);
    // Of two equal patterns, the own one wins, yet a flag must win over a saved option.
    array_each (pattern, &request->saved.own)
        if (!has_text(&request->values[OPTION_NOT_OWN], *pattern))
            array_push(&hiding.own, *pattern);
    array_each (pattern, &request->saved.not_own)
        array_push(&hiding.not_own, *pattern);
    return hiding;
}

bool request_measure(const struct request *request, enum measure *measure, struct error *err) {
    size_t index = MEASURE_BYTES;
    if (!request_choice(request, OPTION_MEASURE, MEASURE_NAMES, &index, err))
        return false;
    *measure = (enum measure)index;
    return true;
}
