// `memtrace heap`, `allocations` and `delta`: one tree, of different blocks.
#include "engine/queries/blocks/trees.h"
#include "analysis/tree/nesting.h"
#include "base/text/units.h"
#include "cli/ask.h"
#include "cli/commands/query/group.h"
#include "cli/text/terminal.h"
#include "cli/text/tree.h"

static void print_tree(const struct answer *answer) {
    const struct tree_answer *tree = answer->data;
    const struct view *view = answer->view;
    text_tree_print(view->namer, &tree->tally, view->tree, view_is_whole(view));
}

static void print_nesting(const struct answer *answer, const char *verb) {
    const struct tree_answer *tree = answer->data;
    if (!tree->nested.bytes || request_has(answer->request, OPTION_UNDER))
        return;
    bool is_signed = tree->tally.is_signed;
    uint64_t bytes = nesting_total_once(&tree->tally, tree->nested).bytes;
    printf("%s%s in all. The tree also counts %s of nested heaps, inside %s.\n",
           (is_signed ? format_signed(bytes, format_size) : format_size(bytes)).text, verb,
           (is_signed ? format_signed(tree->nested.bytes, format_size)
                      : format_size(tree->nested.bytes))
               .text,
           is_signed ? "other heaps' blocks" : "those blocks");
}

static bool print_heap(const struct answer *answer, struct error *err) {
    (void)err;
    const struct tree_answer *tree = answer->data;
    terminal_print_heading("Live at %s", format_seconds(tree->at.time_ns).text);
    print_nesting(answer, " is live");
    print_tree(answer);
    return true;
}

bool command_heap(const struct request *request, struct error *err) {
    return ask(request, (struct question){.query = &HEAP_QUERY, .print_text = print_heap}, err);
}

static bool print_allocations(const struct answer *answer, struct error *err) {
    (void)err;
    bool only_temporary = request_has(answer->request, OPTION_TEMPORARY);
    bool only_regrown = request_has(answer->request, OPTION_REALLOC_CHAINS);
    terminal_print_heading("%s%s", only_temporary ? "Temporary allocations" : "Allocations",
                           only_regrown ? " in growing realloc chains" : "");
    print_tree(answer);
    return true;
}

bool command_allocations(const struct request *request, struct error *err) {
    return ask(request,
               (struct question){.query = &ALLOCATIONS_QUERY, .print_text = print_allocations},
               err);
}

static bool print_delta(const struct answer *answer, struct error *err) {
    (void)err;
    const struct tree_answer *tree = answer->data;
    struct short_text from = format_seconds(tree->from.time_ns);
    struct short_text to = format_seconds(tree->at.time_ns);
    if (request_has(answer->request, OPTION_NET))
        terminal_print_heading("Growth from %s to %s", from.text, to.text);
    else
        terminal_print_heading("Made since %s and live at %s", from.text, to.text);
    print_nesting(answer, "");
    print_tree(answer);
    return true;
}

bool command_delta(const struct request *request, struct error *err) {
    return ask(request, (struct question){.query = &DELTA_QUERY, .print_text = print_delta}, err);
}
