#include "export/page/page_trees.h"

#include <string.h>

enum { MOST_NODES = 20000, MOST_NEW_TEXT_BYTES = 300 << 10, LONGEST_TEXT_BYTES = 500 };
enum { DEEPEST = 250, MOST_UNPRUNED_GROUPS = 5000 };

static const double FIRST_LEAST_SHARE = 1e-4, SHARE_STEP = 3;

struct pruning {
    const struct page_trees *trees;
    ARRAY(struct tree_node) nodes;
    struct map seen; // Texts, by address.
    size_t text_bytes;
};

void page_trees_free(struct page_trees *trees) {
    strings_free(&trees->texts);
    map_free(&trees->ids);
}

char *page_text(const char *text) {
    size_t length = strnlen(text, LONGEST_TEXT_BYTES);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    return memory_format("%.*s%s", (int)length, text, text[length] ? "…" : "");
}

static void weigh_text(struct pruning *pruning, const char *text) {
    if (map_get(&pruning->trees->ids, (uintptr_t)text) || map_get(&pruning->seen, (uintptr_t)text))
        return;
    map_put(&pruning->seen, (uintptr_t)text, 1);
    pruning->text_bytes += strnlen(text, LONGEST_TEXT_BYTES);
}

static bool fits(const struct pruning *pruning) {
    return pruning->nodes.count <= MOST_NODES && pruning->text_bytes <= MOST_NEW_TEXT_BYTES;
}

static void collect(void *context, const struct tree_node *node) {
    struct pruning *pruning = context;
    if (!fits(pruning))
        return;
    array_push(&pruning->nodes, *node);
    weigh_text(pruning, node->function);
    weigh_text(pruning, node->vias[0] ? node->vias[0] : "");
    weigh_text(pruning, node->is_frame ? node->file : "");
}

// 1 + its index.
static uint32_t text_place(struct page_trees *trees, const char *text) {
    uint32_t place = map_get(&trees->ids, (uintptr_t)text);
    if (!place) {
        CLEANUP(memory_cleanup) char *shown = page_text(text);
        place = 1 + strings_add(&trees->texts, shown);
        map_put(&trees->ids, (uintptr_t)text, place);
    }
    return place;
}

void page_trees_write(struct page_trees *trees, struct json_writer *json, const char *key,
                      const struct tally *tally, const struct axes *axes, enum tree_order order) {
    struct pruning pruning = {.trees = trees};
    struct tree_options options = {.axes = axes, .order = order, .depth = DEEPEST};
    options.least_share = tally->groups.count > MOST_UNPRUNED_GROUPS ? FIRST_LEAST_SHARE : 0;
    // A page has many trees, and each may be walked several times, so sorting the stacks pays.
    options.always_joins_stacks = tally->groups.count > MOST_UNPRUNED_GROUPS;
    // Past a share of 1 only one chain is left, which always fits.
    do {
        pruning.nodes.count = 0;
        pruning.text_bytes = 0;
        tree_walk(trees->namer, tally, options,
                  (struct tree_visitor){.enter = collect, .context = &pruning});
        map_free(&pruning.seen);
        // Blocks of no bytes have no share to be pruned by.
        if (options.least_share > 1)
            options.top = 1;
        options.least_share =
            options.least_share > 0 ? options.least_share * SHARE_STEP : FIRST_LEAST_SHARE;
    } while (!fits(&pruning));

    json_begin_array(json, key);
    array_each (node, &pruning.nodes) {
        json_unsigned(json, NULL, node->depth);
        json_unsigned(json, NULL, text_place(trees, node->function) - 1);
        json_unsigned(json, NULL, node->amount.bytes);
        json_unsigned(json, NULL, node->amount.count);
        json_unsigned(json, NULL, node->self.bytes);
        json_unsigned(json, NULL, node->is_frame ? text_place(trees, node->file) : 0);
        // A row of several lines is shown with its file alone.
        json_unsigned(json, NULL, node->line_count ? 0 : node->line);
        json_unsigned(json, NULL, node->vias[0] ? text_place(trees, node->vias[0]) : 0);
    }
    json_end_array(json);
    array_free(&pruning.nodes);
}

void page_trees_write_texts(const struct page_trees *trees, struct json_writer *json,
                            const char *key) {
    json_begin_array(json, key);
    for (uint32_t id = 0; id < strings_count(&trees->texts); id++)
        json_string(json, NULL, strings_get(&trees->texts, id));
    json_end_array(json);
}
