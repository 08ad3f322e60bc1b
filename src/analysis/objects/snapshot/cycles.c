// A lost cycle has one direct leak, so a search from each of those finds the shortest way back to
// it. No other direct leak leads into the cycle, so no block needs to be searched twice.
#include "analysis/objects/snapshot/cycles.h"

#include "base/os/os.h"

#include <string.h>

// Of a longer cycle or step, only the start is kept.
enum { MOST_STEPS = 16, MOST_PATH_BYTES = 1024 };

static const char UNKNOWN_TYPE[] = "(unknown type)";

struct way {
    uint32_t parent, edge;
};

struct search {
    const struct graph *graph;
    const bool *is_indirect;
    struct leaked_cycles *cycles;
    struct way *ways; // By node. The parent is 1 + a node, or 0 until it is reached.
    u32_array queue, edges;
    ARRAY(struct cycle_step) steps;
    struct map places; // Of the cycles, by a hash of their steps.
};

void leaked_cycles_free(struct leaked_cycles *cycles) {
    array_each (cycle, &cycles->all)
        array_free(&cycle->steps);
    array_free(&cycles->all);
    strings_free(&cycles->texts);
}

static enum holding holding_of(const struct graph *graph, uint32_t edge) {
    const struct snapshot_label *member = graph_member(graph, edge);
    if (member)
        return member->holding == HOLDS_STALE ? HOLDS_NOTHING : member->holding;
    return graph_label_is_reference(graph->labels.items[edge]) ? HOLDS_PART : HOLDS_NOTHING;
}

// Returns the way back to the start, whose parent is 0 if there is none.
static struct way search_from(struct search *search, uint32_t start, struct amount *held) {
    const struct graph *graph = search->graph;
    struct way back = {0};
    search->queue.count = 0;
    array_push(&search->queue, start);
    for (size_t done = 0; done < search->queue.count; done++) {
        uint32_t node = search->queue.items[done];
        amount_add(held, (struct amount){.bytes = graph->sizes.items[node], .count = 1});
        for (uint32_t edge = graph->first_edges.items[node];
             edge < graph->first_edges.items[node + 1]; edge++) {
            uint32_t target = graph->targets.items[edge];
            enum holding holding = holding_of(graph, edge);
            struct way way = {.parent = node + 1, .edge = edge};
            if (holding == HOLDS_NOTHING)
                continue;
            if (target == start && holding != HOLDS_LINK && !back.parent)
                back = way;
            if (search->is_indirect[target] && !search->ways[target].parent) {
                search->ways[target] = way;
                array_push(&search->queue, target);
            }
        }
    }
    return back;
}

static bool are_same(struct cycle_step a, struct cycle_step b) {
    return a.type == b.type && a.member == b.member;
}

static bool ends_step(const struct graph *graph, uint32_t edge) {
    const struct snapshot_label *member = graph_member(graph, edge);
    return !member || (member->holding != HOLDS_STORAGE && member->holding != HOLDS_LINK);
}

// The way through a container is one step, and so is a run of equal ones, as in a ring.
static void list_steps(struct search *search) {
    const struct graph *graph = search->graph;
    struct strings *texts = &search->cycles->texts;
    const uint32_t *edges = search->edges.items; // The last first.
    size_t count = search->edges.count, last = 0;
    while (last + 1 < count && !ends_step(graph, edges[last]))
        last++;
    search->steps.count = 0;
    uint32_t source = graph->targets.items[edges[last]], path = 0;
    for (size_t i = 1; i <= count; i++) {
        uint32_t edge = edges[(last + count - i) % count];
        const struct snapshot_label *member = graph_member(graph, edge);
        CLEANUP(memory_cleanup) char *offset = member ? NULL : graph_spell_edge(graph, edge);
        CLEANUP(memory_cleanup)
        char *longer = memory_format("%s%s", strings_get(texts, path),
                                     member ? strings_get(&graph->texts, member->path) : offset);
        if (strlen(longer) <= MOST_PATH_BYTES)
            path = strings_add(texts, longer);
        if (!ends_step(graph, edge) && i < count)
            continue;
        struct cycle_step step = {
            .type = strings_add(texts, strings_get(&graph->texts, graph_data_type(graph, source))),
            .member = path};
        if (!search->steps.count || !are_same(step, *array_last(&search->steps)))
            array_push(&search->steps, step);
        source = graph->targets.items[edge];
        path = 0;
    }
    if (search->steps.count > 1 && are_same(search->steps.items[0], *array_last(&search->steps)))
        search->steps.count--;
}

// So that a cycle reads the same whichever of its blocks is the oldest.
static size_t first_step(const struct search *search) {
    const struct strings *texts = &search->cycles->texts;
    size_t first = 0;
    for (size_t i = 1; i < search->steps.count; i++) {
        struct cycle_step a = search->steps.items[i], b = search->steps.items[first];
        int order = strcmp(strings_get(texts, a.type), strings_get(texts, b.type));
        if ((order ? order : strcmp(strings_get(texts, a.member), strings_get(texts, b.member))) <
            0)
            first = i;
    }
    return first;
}

static struct leaked_cycle *cycle_of_steps(struct search *search) {
    struct leaked_cycle cycle = {0};
    size_t first = first_step(search);
    uint64_t key = 0;
    for (size_t i = 0; i < search->steps.count && i < MOST_STEPS; i++) {
        struct cycle_step step = search->steps.items[(first + i) % search->steps.count];
        array_push(&cycle.steps, step);
        key = hash_u64(key + map_key(step.type, step.member) + 1);
    }
    uint32_t place = map_get(&search->places, key);
    if (place) {
        array_free(&cycle.steps);
        return &search->cycles->all.items[place - 1];
    }
    array_push(&search->cycles->all, cycle);
    map_put(&search->places, key, (uint32_t)search->cycles->all.count);
    return array_last(&search->cycles->all);
}

static int compare_cycles(const void *left, const void *right) {
    const struct leaked_cycle *a = left, *b = right;
    int order = compare_u64(b->held.bytes, a->held.bytes);
    return order ? order : compare_u64(a->address, b->address);
}

void leaked_cycles_find(struct leaked_cycles *cycles, const struct graph *graph,
                        const u32_array *direct, const bool *is_indirect) {
    CLEANUP(memory_cleanup) struct way *ways = memory_zeroed(graph->object_count, sizeof *ways);
    struct search search = {
        .graph = graph, .is_indirect = is_indirect, .cycles = cycles, .ways = ways};
    array_each (start, direct) {
        struct amount held = {0};
        search.edges.count = 0;
        for (struct way way = search_from(&search, *start, &held); way.parent;
             way = ways[way.parent - 1])
            array_push(&search.edges, way.edge);
        if (!search.edges.count)
            continue;
        list_steps(&search);
        struct leaked_cycle *cycle = cycle_of_steps(&search);
        uint64_t address = graph->addresses.items[*start];
        if (cycle->instances++ == 0 || address < cycle->address) {
            cycle->address = address;
            cycle->block_id = graph_block_id(graph, *start);
        }
        amount_add(&cycle->held, held);
    }
    array_sort(&cycles->all, compare_cycles);
    array_free(&search.queue);
    array_free(&search.edges);
    array_free(&search.steps);
    map_free(&search.places);
}

char *leaked_cycle_spell(const struct leaked_cycles *cycles, const struct leaked_cycle *cycle) {
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    for (size_t i = 0; i <= cycle->steps.count; i++) {
        struct cycle_step step = cycle->steps.items[i < cycle->steps.count ? i : 0];
        fputs(step.type ? strings_get(&cycles->texts, step.type) : UNKNOWN_TYPE, out);
        if (i < cycle->steps.count)
            fprintf(out, "%s -> %s", strings_get(&cycles->texts, step.member),
                    i + 1 == MOST_STEPS ? "… -> " : "");
    }
    return text_stream_close(&stream);
}
