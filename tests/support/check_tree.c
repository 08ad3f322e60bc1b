#include "analysis/tree/tree.h"
#include "support/checks.h"
#include "support/plain_path.h"
#include "support/question.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// One block, added or taken away, and the steps that it has yet to take.
struct traveller {
    plain_path path;
    size_t taken;
    struct amount amount;
};

struct plain_node {
    struct plain_step step;
    struct amount amount;
    struct traveller *travellers;
    size_t count, folded;
};

typedef ARRAY(struct plain_node) node_array;

struct comparison {
    struct tree_options options;
    bool is_signed;
    uint64_t least_weight;
    ARRAY(struct traveller) travellers;
    ARRAY(struct tree_node) actual; // In the order of the walk. Their texts last as the namer does.
    size_t compared, open_nodes;
};

static void comparison_free(struct comparison *comparison) {
    array_each (traveller, &comparison->travellers)
        array_free(&traveller->path);
    array_free(&comparison->travellers);
    array_free(&comparison->actual);
}

static void enter(void *context, const struct tree_node *node) {
    struct comparison *comparison = context;
    EXPECT_EQUAL(node->depth, comparison->open_nodes++);
    array_push(&comparison->actual, *node);
    struct amount of_lines = {0};
    for (size_t i = 0; i < node->line_count; i++)
        amount_add(&of_lines, node->lines[i].amount);
    EXPECT(!node->line_count ||
           (of_lines.bytes == node->amount.bytes && of_lines.count == node->amount.count));
}

static void leave(void *context) {
    ((struct comparison *)context)->open_nodes--;
}

static void add(struct amount *sum, struct amount amount) {
    *sum = (struct amount){sum->bytes + amount.bytes, sum->count + amount.count};
}

static uint64_t weigh(const struct comparison *comparison, struct amount amount) {
    uint64_t weight = comparison->options.order == ORDER_BY_COUNT ? amount.count : amount.bytes;
    return comparison->is_signed && (int64_t)weight < 0 ? 0 - weight : weight;
}

static struct plain_step next_step(const struct traveller *traveller) {
    return traveller->taken < traveller->path.count ? traveller->path.items[traveller->taken]
                                                    : (struct plain_step){""};
}

static int compare_places(struct plain_step a, struct plain_step b) {
    if (!a.is_frame || !b.is_frame)
        return a.is_frame - b.is_frame;
    return strcmp(a.file, b.file) ? strcmp(a.file, b.file) : compare_u64(a.line, b.line);
}

static int compare_next_steps(const void *left, const void *right) {
    struct plain_step a = next_step(left), b = next_step(right);
    return strcmp(a.name, b.name) ? strcmp(a.name, b.name) : compare_places(a, b);
}

static int compare_children(const void *left, const void *right, void *context) {
    const struct comparison *comparison = context;
    const struct plain_node *a = left, *b = right;
    uint64_t a_weight = weigh(comparison, a->amount), b_weight = weigh(comparison, b->amount);
    if (comparison->options.order == ORDER_BY_NAME && a->step.class_rank != b->step.class_rank)
        return compare_u64(a->step.class_rank, b->step.class_rank);
    if (comparison->options.order != ORDER_BY_NAME && a_weight != b_weight)
        return compare_u64(b_weight, a_weight);
    return strcmp(a->step.name, b->step.name);
}

// The travellers are in order of their places. When no call site of a signed tree has any weight,
// any will do, and the file is left NULL.
static struct plain_step largest_call_site(const struct comparison *comparison,
                                           const struct plain_node *node) {
    struct plain_step best = next_step(node->travellers);
    uint64_t best_weight = 0;
    for (size_t i = 0; i < node->count;) {
        struct plain_step place = next_step(&node->travellers[i]);
        struct amount sum = {0};
        for (; i < node->count && !compare_places(place, next_step(&node->travellers[i])); i++)
            add(&sum, node->travellers[i].amount);
        if (weigh(comparison, sum) > best_weight) {
            best = place;
            best_weight = weigh(comparison, sum);
        }
    }
    best.file = comparison->is_signed && best_weight == 0 ? NULL : best.file;
    return best;
}

// Returns what is the node's own.
static struct amount find_children(struct comparison *comparison, const struct plain_node *node,
                                   node_array *children) {
    struct amount self = {0};
    qsort(node->travellers, node->count, sizeof *node->travellers, compare_next_steps);
    for (size_t i = 0; i < node->count;) {
        struct plain_node child = {next_step(&node->travellers[i]),
                                   .travellers = &node->travellers[i]};
        for (; i < node->count && !strcmp(next_step(&node->travellers[i]).name, child.step.name);
             i++, child.count++)
            add(&child.amount, node->travellers[i].amount);
        child.step = largest_call_site(comparison, &child);
        if (!*child.step.name)
            self = child.amount;
        else if (child.amount.bytes || child.amount.count)
            array_push(children, child);
    }
    for (size_t i = 0; i < node->count; i++)
        node->travellers[i].taken++;
    if (children->count)
        qsort_r(children->items, children->count, sizeof *children->items, compare_children,
                comparison);
    return self;
}

static int compare_classes(const void *left, const void *right, void *context) {
    const struct plain_node *a = left, *b = right;
    int order = compare_u64(a->step.class_rank, b->step.class_rank);
    return order ? order : compare_children(left, right, context);
}

static void fold_children(struct comparison *comparison, node_array *children) {
    struct plain_node other = {{"(other)"}};
    size_t kept = 0;
    array_each (child, children) {
        bool is_slight =
            children->count > 1 && weigh(comparison, child->amount) < comparison->least_weight;
        if (is_slight || (comparison->options.top && kept == comparison->options.top)) {
            add(&other.amount, child->amount);
            other.folded++;
        } else {
            children->items[kept++] = *child;
        }
    }
    children->count = kept;
    if (kept && comparison->options.keeps_classes_in_order)
        qsort_r(children->items, kept, sizeof *children->items, compare_classes, comparison);
    if (other.folded)
        array_push(children, other);
}

static void expect_node(struct comparison *comparison, const struct plain_node *node, size_t depth,
                        bool is_last) {
    CLEANUP(array_cleanup) node_array children = {0};
    struct amount self = node->amount;
    if (node->count && (comparison->options.depth == 0 || depth < comparison->options.depth))
        self = find_children(comparison, node, &children);
    fold_children(comparison, &children);

    EXPECT(comparison->compared < comparison->actual.count);
    const struct tree_node *actual = &comparison->actual.items[comparison->compared++];
    EXPECT_TEXT(cast_name(actual->name), node->step.name);
    EXPECT_EQUAL(actual->depth, depth);
    EXPECT_EQUAL(actual->amount.bytes, node->amount.bytes);
    EXPECT_EQUAL(actual->amount.count, node->amount.count);
    EXPECT_EQUAL(actual->self.bytes, self.bytes);
    EXPECT_EQUAL(actual->self.count, self.count);
    EXPECT_EQUAL(actual->child_count, children.count);
    EXPECT_EQUAL(actual->folded, node->folded);
    EXPECT_EQUAL(actual->is_last, is_last);
    EXPECT_EQUAL(actual->is_frame, node->step.is_frame);
    if (node->step.file) {
        EXPECT_TEXT(actual->file, node->step.file);
        EXPECT_EQUAL(actual->line, node->step.line);
    }
    array_each (child, &children)
        expect_node(comparison, child, depth + 1, child == array_last(&children));
}

// `sign` is 1 or, wrapped, -1.
static void add_blocks(struct comparison *comparison, const struct subject *subject,
                       struct plain_naming *naming, const struct question *question, uint64_t sign,
                       struct tally *tally) {
    CLEANUP(question_selection_free)
    struct selection selection = question_selection(question, subject);
    struct error err;
    EXPECT_OK((sign == 1 ? tally_add : tally_subtract)(tally, subject->trace, &selection, &err),
              err);
    const struct axes *axes = comparison->options.axes;
    array_each (block, &subject->history->blocks) {
        if (!question_holds(question, block))
            continue;
        struct traveller traveller = {.amount = {sign * block->size, sign}};
        for (size_t i = 0; i < axes->count; i++)
            plain_path_append(&traveller.path, naming, &axes->items[i], block);
        array_push(&comparison->travellers, traveller);
    }
}

static struct tree_options any_options(struct random *random, const struct axes *axes) {
    struct tree_options options = {axes, (enum tree_order)random_id(random, 0, ORDER_BY_NAME)};
    options.top = random_one_in(random, 3) ? random_between(random, 1, 5) : 0;
    options.depth = random_one_in(random, 4) ? random_between(random, 1, 5) : 0;
    options.keeps_classes_in_order = random_one_in(random, 3);
    return options;
}

// Only where a share of the whole is an exact number.
static void maybe_set_least_share(struct comparison *comparison, struct random *random) {
    uint64_t whole = 0;
    array_each (traveller, &comparison->travellers)
        whole = add_saturating(whole, weigh(comparison, traveller->amount));
    if (comparison->is_signed || whole >> 50 || !random_one_in(random, 3))
        return;
    comparison->options.least_share = 1.0 / 32;
    comparison->least_weight = whole / 32;
}

void check_tree(struct subject *subject) {
    struct random *random = &subject->random;
    char text[128] = "";
    for (uint64_t left = random_between(random, 1, 3); left; left--)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s%s", plain_any_axis(random),
                 left > 1 ? "," : "");
    struct axes axes;
    struct error err;
    EXPECT_OK(axes_parse(text, &axes, &err), err);

    CLEANUP(comparison_free) struct comparison comparison = {any_options(random, &axes)};
    comparison.is_signed = random_one_in(random, 3);
    struct question question = question_of_any_kind(subject);
    testing_describe("a%s tree by %s, order %d, top %" PRIu64 ", depth %" PRIu64 ", of %s",
                     comparison.is_signed ? " signed" : "", text, (int)comparison.options.order,
                     comparison.options.top, comparison.options.depth, question_text(&question));
    CLEANUP(plain_naming_free) struct plain_naming naming = {0};
    plain_naming_init(&naming, subject);
    CLEANUP(tally_free) struct tally tally = {.keys = axes_keys(&axes)};
    add_blocks(&comparison, subject, &naming, &question, 1, &tally);
    if (comparison.is_signed) {
        question.born = question.died = question_of_all().born;
        question = question_live_at(question, subject_any_position(subject));
        add_blocks(&comparison, subject, &naming, &question, UINT64_MAX, &tally);
    }
    maybe_set_least_share(&comparison, random);
    comparison.options.always_joins_stacks = random_below(random, 2);

    CLEANUP(namer_free) struct namer namer = {{&subject->trace->catalog, naming.hiding}};
    tree_walk(&namer, &tally, comparison.options, (struct tree_visitor){enter, leave, &comparison});
    struct plain_node root = {
        {"Everything"}, {0}, comparison.travellers.items, comparison.travellers.count};
    array_each (traveller, &comparison.travellers)
        add(&root.amount, traveller->amount);
    expect_node(&comparison, &root, 0, true);
    EXPECT_EQUAL(comparison.actual.count, comparison.compared);
    EXPECT_EQUAL(comparison.open_nodes, 0);
}
