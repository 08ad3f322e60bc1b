#include "cli/tree_flags.h"

#include "base/text/units.h"

#include <string.h>

static bool read_axes(const struct arguments *arguments, struct axes *axes, struct error *err) {
    const char *perspective = arguments_text(arguments, OPTION_PERSPECTIVE, NULL);
    const char *along = arguments_text(arguments, OPTION_ALONG, "heap,stack");
    if (!perspective)
        return axes_parse(arguments_text(arguments, OPTION_BY, along), axes, err);
    if (!arguments_has(arguments, OPTION_BY))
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

bool tree_flags_read(const struct arguments *arguments, struct axes *axes, struct map *expanded,
                     struct tree_options *options, struct error *err) {
    static const char *const orders[] = {
        [ORDER_BY_BYTES] = "bytes", [ORDER_BY_COUNT] = "count", [ORDER_BY_NAME] = "name", NULL};
    size_t order = ORDER_BY_BYTES;
    if (!read_axes(arguments, axes, err) ||
        !arguments_choice(arguments, OPTION_SORT_TREE, orders, &order, err) ||
        !arguments_count(arguments, OPTION_TOP, &options->top, err) ||
        !arguments_count(arguments, OPTION_DEPTH, &options->depth, err) ||
        !read_share(arguments_text(arguments, OPTION_MIN_SHARE, "0%"), &options->least_share, err))
        return false;
    array_each (ids, &arguments->values[OPTION_EXPAND])
        if (!read_ids(*ids, expanded, err))
            return false;
    options->axes = axes;
    options->order = (enum tree_order)order;
    options->under = arguments->values[OPTION_UNDER];
    options->match = arguments_text(arguments, OPTION_MATCH, NULL);
    options->expanded = arguments_has(arguments, OPTION_EXPAND) ? expanded : NULL;
    options->shows_root_alone = arguments_has(arguments, OPTION_DEPTH) && options->depth == 0;
    return true;
}
