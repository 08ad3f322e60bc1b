// Times one step of scrubbing in a trace that is already open: find a random time, add up what is
// live then, and build the top of the tree that a viewer would show.
#include "analysis/select/moment.h"
#include "analysis/tree/tree.h"
#include "base/os/clock.h"
#include "base/text/units.h"

#include <stdio.h>

static void count_node(void *count, const struct tree_node *node) {
    (void)node;
    ++*(size_t *)count;
}

static int compare_durations(const void *a, const void *b) {
    return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool visit(const struct trace *trace, struct namer *namer, uint64_t time_ns, size_t *nodes,
                  struct error *err) {
    static const struct axes axes = {{{AXIS_HEAP}, {AXIS_STACK}}, 2};
    struct moment moment;
    if (!moment_at_time(trace, time_ns, &moment, err))
        return false;
    struct selection live = selection_live_at(selection_of_all(), moment.end);
    CLEANUP(tally_free) struct tally tally = {.keys = axes_keys(&axes)};
    if (!tally_add(&tally, trace, &live, err))
        return false;
    tree_walk(namer, &tally, (struct tree_options){.axes = &axes, .least_share = 0.001},
              (struct tree_visitor){count_node, NULL, nodes});
    return true;
}

static bool scrub(const char *path, uint64_t steps, struct error *err) {
    CLEANUP(trace_cleanup) struct trace *trace = trace_open(path, TRACE_CHECK_AS_READ, err);
    if (!trace)
        return false;
    CLEANUP(namer_free) struct namer namer = {.names.catalog = &trace->catalog};
    CLEANUP(memory_cleanup) uint64_t *durations_ns = memory_zeroed(steps, sizeof *durations_ns);
    size_t nodes = 0;
    for (uint64_t step = 0; step < steps; step++) {
        uint64_t time_ns =
            trace->start_ns + hash_u64(step + 1) % (trace->end_ns - trace->start_ns + 1);
        uint64_t before_ns = clock_ns(CLOCK_MONOTONIC);
        if (!visit(trace, &namer, time_ns, &nodes, err))
            return false;
        durations_ns[step] = clock_ns(CLOCK_MONOTONIC) - before_ns;
    }
    qsort(durations_ns, steps, sizeof *durations_ns, compare_durations);
    uint64_t median_ns = durations_ns[steps / 2], worst_ns = durations_ns[steps - 1];
    printf("{\"median_ms\": %.3f, \"worst_ms\": %.3f, \"nodes\": %zu}\n", (double)median_ns / 1e6,
           (double)worst_ns / 1e6, nodes);
    return true;
}

int main(int count, char **words) {
    uint64_t steps = 0;
    struct error err;
    if (count != 3 || !parse_count(words[2], &steps) || steps == 0)
        error_usage(&err, "usage: scrub TRACE STEPS");
    else if (scrub(words[1], steps, &err))
        return EXIT_SUCCESS;
    fprintf(stderr, "error: %s\n", err.message);
    return EXIT_FAILURE;
}
