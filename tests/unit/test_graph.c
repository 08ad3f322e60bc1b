// The graph engine, against answers worked out the plain way on random graphs.
#include "analysis/objects/graph/analysis.h"
#include "analysis/objects/graph/backrefs.h"
#include "analysis/objects/graph/layout.h"
#include "analysis/objects/graph/retained.h"
#include "support/random.h"
#include "support/testing.h"

enum { MOST_NODES = 48, SEEDS = 400, LONG = 200000, UNREACHED = 1000 };

static const struct graph_tree_options WHOLE = {.depth = UINT64_MAX};

static uint32_t add_object(struct graph *graph, const char *class, uint64_t size) {
    return graph_add_object(graph, 0x1000 + 0x100 * (uint64_t)graph->object_count, size,
                            strings_add(&graph->texts, class));
}

static uint32_t add_root(struct graph *graph, const char *name, bool is_transient) {
    return graph_add_root(graph, strings_add(&graph->texts, name), 0, is_transient);
}

static struct graph random_graph(uint64_t seed) {
    static const char *const classes[] = {"a", "b", "c"};
    struct random random = {seed};
    struct graph graph = {0};
    uint32_t objects = random_id(&random, 1, MOST_NODES - 4);
    for (uint32_t i = 0; i < objects; i++)
        add_object(&graph, RANDOM_PICK(&random, classes), random_below(&random, 200));
    for (uint64_t i = random_below(&random, 5); i; i--)
        add_root(&graph, RANDOM_PICK(&random, classes), random_one_in(&random, 3));
    if (random_one_in(&random, 2))
        graph_make_root(&graph, random_id(&random, 0, objects - 1), graph.classes.items[0]);
    for (uint64_t i = random_below(&random, 3 * objects); i; i--) {
        uint32_t from = random_id(&random, 0, graph_node_count(&graph) - 1);
        graph_add_edge(&graph, from, random_id(&random, 0, objects - 1), (uint32_t)i);
    }
    graph_finish(&graph);
    return graph;
}

// Lowers the distances along all edges but those of `removed`, and never those of closed nodes.
static void relax(const struct graph *graph, uint32_t removed, const bool *is_closed,
                  uint32_t *distances) {
    for (uint32_t round = 0; round < graph_node_count(graph); round++)
        for (uint32_t from = 0; from < graph_node_count(graph); from++)
            for (uint32_t edge = graph->first_edges.items[from];
                 from != removed && edge < graph->first_edges.items[from + 1]; edge++) {
                uint32_t to = graph->targets.items[edge];
                if (!is_closed[to] && distances[from] + 1 < distances[to])
                    distances[to] = distances[from] + 1;
            }
}

static void distances_from_roots(const struct graph *graph, bool is_transient, uint32_t removed,
                                 const bool *is_closed, uint32_t *distances) {
    for (size_t node = 0; node < MOST_NODES; node++)
        distances[node] = UNREACHED;
    array_each (root, &graph->roots)
        if (root->is_transient == is_transient)
            distances[root->node] = 0;
    relax(graph, removed, is_closed, distances);
}

static bool dominates(const struct graph_analysis *analysis, uint32_t above, uint32_t node) {
    while (node != above && node != GRAPH_NONE)
        node = analysis->dominators.dominators[node];
    return node == above;
}

// Of the nodes that roots of one kind reach, and no stronger ones. Then closes them.
static void check_reach(const struct graph_analysis *analysis, enum graph_reach reach,
                        bool *is_closed) {
    const struct graph *graph = analysis->graph;
    uint32_t count = graph_node_count(graph), distances[MOST_NODES], without[MOST_NODES];
    distances_from_roots(graph, reach == REACH_TRANSIENT, GRAPH_NONE, is_closed, distances);
    for (uint32_t node = 0; node < count; node++) {
        EXPECT_EQUAL(analysis->paths.reach[node] == reach, distances[node] != UNREACHED);
        if (distances[node] == UNREACHED)
            continue;
        CLEANUP(array_cleanup) u32_array path = graph_path_to(&analysis->paths, node);
        EXPECT_EQUAL(path.count, distances[node] + 1);
        EXPECT(graph_root_name(graph, path.items[0]));
        if (path.count > 1)
            EXPECT_EQUAL(graph->targets.items[analysis->paths.edges[node]], node);

        distances_from_roots(graph, reach == REACH_TRANSIENT, node, is_closed, without);
        uint64_t retained = 0;
        for (uint32_t other = 0; other < count; other++) {
            bool goes_too =
                other == node || (distances[other] != UNREACHED && without[other] == UNREACHED);
            EXPECT_EQUAL(dominates(analysis, node, other), goes_too);
            retained += goes_too ? graph->sizes.items[other] : 0;
        }
        EXPECT_EQUAL(analysis->dominators.retained[node], retained);
    }
    for (uint32_t node = 0; node < count; node++)
        is_closed[node] |= distances[node] != UNREACHED;
}

static void check_dominators(uint64_t seed) {
    CLEANUP(graph_free) struct graph graph = random_graph(seed);
    CLEANUP(graph_analysis_free) struct graph_analysis analysis = graph_analyse(&graph);
    bool is_closed[MOST_NODES] = {0};
    check_reach(&analysis, REACH_LASTING, is_closed);
    check_reach(&analysis, REACH_TRANSIENT, is_closed);
    for (uint32_t node = 0; node < graph_node_count(&graph); node++)
        EXPECT_EQUAL(analysis.paths.reach[node] == REACH_NONE, !is_closed[node]);
}

TEST(a_node_retains_just_what_is_lost_without_it_and_its_path_is_shortest) {
    for_each_seed(SEEDS, check_dominators);
}

static void check_backrefs(uint64_t seed) {
    CLEANUP(graph_free) struct graph graph = random_graph(seed);
    CLEANUP(graph_backrefs_free) struct graph_backrefs all;
    graph_backrefs_find(&all, &graph);
    EXPECT_EQUAL(all.firsts[graph_node_count(&graph)], graph.targets.count);
    for (uint32_t node = 0; node < graph_node_count(&graph); node++) {
        CLEANUP(graph_neighbours_free)
        struct graph_neighbours one = graph_neighbours_of(&graph, node);
        EXPECT_EQUAL(one.backrefs.count, all.firsts[node + 1] - all.firsts[node]);
        for (size_t i = 0; i < one.backrefs.count; i++) {
            EXPECT_EQUAL(one.backrefs.items[i].edge, all.items[all.firsts[node] + i].edge);
            EXPECT_EQUAL(graph.targets.items[one.backrefs.items[i].edge], node);
        }
    }
}

TEST(every_edge_is_a_backref_once) {
    for_each_seed(SEEDS, check_backrefs);
}

static struct graph_tree tree_of(const struct graph *graph) {
    CLEANUP(graph_analysis_free) struct graph_analysis analysis = graph_analyse(graph);
    return graph_retained_tree(graph, &analysis.paths, &analysis.dominators);
}

static void check_tree_totals(uint64_t seed) {
    CLEANUP(graph_free) struct graph graph = random_graph(seed);
    CLEANUP(graph_tree_free) struct graph_tree tree = tree_of(&graph);
    uint64_t bytes = 0, own_bytes = 0;
    array_each (size, &graph.sizes)
        bytes += *size;
    struct graph_tree_options options = {.top = seed % 3, .depth = seed % 5};
    CLEANUP(array_cleanup) graph_tree_lines lines = graph_tree_list(&tree, options);
    array_each (line, &lines)
        own_bytes += line->self_bytes;
    EXPECT_EQUAL(lines.items[0].total.count, graph.object_count);
    EXPECT_EQUAL(lines.items[0].total.bytes, bytes);
    EXPECT_EQUAL(own_bytes, bytes);
}

TEST(the_tree_counts_each_object_once_however_it_is_pruned) {
    for_each_seed(SEEDS, check_tree_totals);
}

// `name=bytes`, after a dot for each level.
static void expect_rows(const struct graph_tree *tree, const char *expected) {
    CLEANUP(array_cleanup) graph_tree_lines lines = graph_tree_list(tree, WHOLE);
    CLEANUP(memory_cleanup) char *text = memory_copy_text("");
    array_each (line, &lines) {
        CLEANUP(memory_cleanup) char *before = text;
        text = memory_format("%s%.*s%s=%lld ", before, (int)line->depth, "....", line->name,
                             (long long)line->total.bytes);
    }
    EXPECT_TEXT(text, expected);
}

// A global's linked list of nodes with an entry each, which a stack points into.
static struct graph cache_of(uint32_t length) {
    struct graph graph = {0};
    for (uint32_t i = 0; i < length; i++) {
        add_object(&graph, "Node", 10);
        add_object(&graph, "Entry", 100);
    }
    uint32_t both = add_object(&graph, "Config", 7);
    add_object(&graph, "Lost", 3);
    uint32_t stack = add_root(&graph, "main", true), cache = add_root(&graph, "cache", false);
    for (uint32_t i = 0; i < length; i++) {
        graph_add_edge(&graph, i ? 2 * i - 2 : cache, 2 * i, i ? 0 : 8);
        graph_add_edge(&graph, 2 * i, 2 * i + 1, 0x18);
    }
    graph_add_edge(&graph, stack, 2 * length - 2, 0);
    graph_add_edge(&graph, cache, both, 0);
    graph_add_edge(&graph, add_root(&graph, "settings", false), both, 0);
    graph_finish(&graph);
    return graph;
}

TEST(a_long_list_is_one_row_under_its_global_though_a_stack_points_into_it) {
    CLEANUP(graph_free) struct graph graph = cache_of(LONG);
    CLEANUP(graph_tree_free) struct graph_tree tree = tree_of(&graph);
    expect_rows(&tree, "Everything=22000010 .cache=22000000 ..Node=22000000 ...Entry=20000000 "
                       ".(shared)=7 ..cache=7 ...Config=7 .(unreachable)=3 ..Lost=3 ");
}

TEST(a_difference_keeps_only_the_rows_that_changed) {
    CLEANUP(graph_free) struct graph before = cache_of(5);
    CLEANUP(graph_free) struct graph after = cache_of(2);
    CLEANUP(graph_tree_free) struct graph_tree earlier = tree_of(&before);
    CLEANUP(graph_tree_free) struct graph_tree later = tree_of(&after);
    graph_tree_subtract(&later, &earlier);
    expect_rows(&later, "Everything=-330 .cache=-330 ..Node=-330 ...Entry=-300 ");
}

TEST(a_native_path_is_spelled_by_offsets_and_classes) {
    CLEANUP(graph_free) struct graph graph = cache_of(2);
    CLEANUP(graph_paths_free) struct graph_paths paths;
    graph_paths_find(&paths, &graph);
    CLEANUP(array_cleanup) u32_array path = graph_path_to(&paths, 3);
    CLEANUP(memory_cleanup) char *text = graph_spell_path(&graph, &paths, &path);
    EXPECT_TEXT(text, "cache+0x8 -> Node -> Node+0x18 -> Entry");
}

TEST(a_chain_of_alternating_classes_makes_a_tree_of_limited_depth) {
    CLEANUP(graph_free) struct graph graph = {0};
    for (uint32_t i = 0; i < LONG; i++)
        add_object(&graph, i % 2 ? "odd" : "even", 1);
    uint32_t root = add_root(&graph, "chain", false);
    for (uint32_t i = 0; i < LONG; i++)
        graph_add_edge(&graph, i ? i - 1 : root, i, 0);
    graph_finish(&graph);
    CLEANUP(graph_tree_free) struct graph_tree tree = tree_of(&graph);
    CLEANUP(array_cleanup) graph_tree_lines lines = graph_tree_list(&tree, WHOLE);
    EXPECT_EQUAL(array_last(&lines)->depth, RETAINED_MOST_DEPTH);
    for (uint32_t depth = 2; depth < RETAINED_MOST_DEPTH; depth++)
        EXPECT_EQUAL(lines.items[depth].total.bytes, LONG - (depth - 2));
}

TEST(an_address_finds_the_innermost_object_around_it) {
    CLEANUP(graph_free) struct graph graph = {0};
    graph_add_object(&graph, 0x100, 0x100, 0);
    graph_add_object(&graph, 0x120, 0x10, 0);
    graph_add_object(&graph, 0x140, 0, 0);
    static const struct {
        uint64_t address;
        uint32_t object;
    } cases[] = {{0xff, GRAPH_NONE}, {0x100, 0}, {0x12f, 1},         {0x130, 0},
                 {0x140, 2},         {0x141, 0}, {0x200, GRAPH_NONE}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        EXPECT_EQUAL(graph_object_at(&graph, cases[i].address), cases[i].object);
}

TEST(a_map_parts_far_objects_and_grows_its_cells_to_stay_within_limits) {
    CLEANUP(graph_free) struct graph graph = {0};
    for (uint64_t i = 0; i <= LAYOUT_MOST_OBJECTS; i++)
        graph_add_object(&graph, 0x10000 + 16 * i, 16, 0);
    graph_add_object(&graph, 0x7f0000000010, 64, 0);
    CLEANUP(graph_layout_free)
    struct graph_layout layout = graph_layout_of(&graph, 16, &(layout_range_array){0});
    EXPECT_EQUAL(layout.cell_bytes, 32);
    EXPECT_EQUAL(layout.objects.count, LAYOUT_MOST_OBJECTS / 2 + 2);
    EXPECT_EQUAL(layout.ranges.count, 2);
    EXPECT_EQUAL(layout.ranges.items[1].address, 0x7f0000000000);
    EXPECT_EQUAL(layout.ranges.items[1].size, 0x50);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_retains_just_what_is_lost_without_it_and_its_path_is_shortest),
        cmocka_unit_test(every_edge_is_a_backref_once),
        cmocka_unit_test(the_tree_counts_each_object_once_however_it_is_pruned),
        cmocka_unit_test(a_long_list_is_one_row_under_its_global_though_a_stack_points_into_it),
        cmocka_unit_test(a_difference_keeps_only_the_rows_that_changed),
        cmocka_unit_test(a_native_path_is_spelled_by_offsets_and_classes),
        cmocka_unit_test(a_chain_of_alternating_classes_makes_a_tree_of_limited_depth),
        cmocka_unit_test(an_address_finds_the_innermost_object_around_it),
        cmocka_unit_test(a_map_parts_far_objects_and_grows_its_cells_to_stay_within_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
