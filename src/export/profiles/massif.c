// Valgrind's massif format: the level at even steps of time, with a tree at some and at the peak.
#include "analysis/time/level.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "export/escape.h"
#include "export/export.h"

#include <inttypes.h>

enum { STEPS = 100, STEPS_PER_TREE = 10, DEEPEST_TREE = 200 };

static const double LEAST_SHARE = 0.001;

struct massif {
    const struct export *export;
    FILE *out;
    struct level level;
    size_t snapshots;
    byte_array text;
};

static void massif_free(struct massif *massif) {
    level_free(&massif->level);
    array_free(&massif->text);
}

// ms_print takes a # anywhere for the start of a comment.
static const char *escaped(struct massif *massif, const char *text) {
    return escape_line(&massif->text, text, "#");
}

static void write_node(void *context, const struct tree_node *node) {
    struct massif *massif = context;
    FILE *out = massif->out;
    fprintf(out, "%*sn%zu: %" PRIu64 " ", (int)node->depth, "", node->child_count,
            node->amount.bytes);
    if (node->depth == 0) {
        fputs("(heap allocation functions) malloc/new/new[], --alloc-fns, etc.\n", out);
    } else if (node->folded) {
        fprintf(out, "in %zu place%s below massif's threshold (%.2f%%)\n", node->folded,
                node->folded == 1 ? "," : "s, all", 100 * LEAST_SHARE);
    } else {
        fprintf(out, "0x0: %s", escaped(massif, node->name));
        // The format has no way to say that a row covers several lines.
        if (node->is_frame && *node->file && !node->line_count)
            fprintf(out, " (%s:%u)", escaped(massif, path_last_element(node->file)), node->line);
        fputc('\n', out);
    }
}

// `kind` is NULL for a snapshot with no tree.
static bool write_snapshot(struct massif *massif, uint64_t position, uint64_t time_ns,
                           const char *kind, struct error *err) {
    static const struct axes callers = {.items = {{.kind = AXIS_CALLERS}}, .count = 1};
    const struct export *export = massif->export;
    const struct axes *axes = export->axes ? export->axes : &callers;
    struct selection live = selection_live_at(massif->level.selection, position);
    CLEANUP(tally_free) struct tally tally = {.keys = kind ? axes_keys(axes) : 0};
    if (!tally_add(&tally, export->trace, &live, err))
        return false;
    fprintf(massif->out,
            "#-----------\nsnapshot=%zu\n#-----------\ntime=%" PRIu64 "\nmem_heap_B=%" PRIu64
            "\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=%s\n",
            massif->snapshots++, time_ns / NS_PER_MILLISECOND, tally_total(&tally).bytes,
            kind ? kind : "empty");
    if (kind)
        tree_walk(
            export->namer, &tally,
            (struct tree_options){.axes = axes, .least_share = LEAST_SHARE, .depth = DEEPEST_TREE},
            (struct tree_visitor){.enter = write_node, .context = massif});
    return true;
}

static bool find_step(const struct export *export, unsigned step, struct moment *moment,
                      struct error *err) {
    struct interval positions = export_positions(export);
    __uint128_t duration_ns = export->to.time_ns - export->from.time_ns;
    if (!moment_at_time(export->trace,
                        export->from.time_ns + (uint64_t)(duration_ns * step / STEPS), moment, err))
        return false;
    if (step == 0)
        moment->end = positions.from;
    else if (step == STEPS)
        moment->end = positions.to;
    else
        moment->end = min_u64(max_u64(moment->end, positions.from), positions.to);
    return true;
}

bool export_massif(const struct export *export, struct destination *out, struct error *err) {
    CLEANUP(massif_free) struct massif massif = {.export = export, .out = out->stream};
    level_init(&massif.level, export->trace, export->filters);
    struct peak peak;
    if (!level_peak(&massif.level, export->trace, export_positions(export), export->from.time_ns,
                    &peak, err))
        return false;
    fprintf(out->stream, "desc: memtrace export %s", escaped(&massif, export->narrowing));
    CLEANUP(memory_cleanup) char *lacks = export_lacks_text(export);
    if (*lacks)
        fprintf(out->stream, " (warning: %s)", escaped(&massif, lacks));
    fprintf(out->stream, "\ncmd: %s\ntime_unit: ms\n", escaped(&massif, export_title(export)));
    bool has_peak = false;
    for (unsigned step = 0; step <= STEPS; step++) {
        struct moment moment;
        if (!find_step(export, step, &moment, err))
            return false;
        if (!has_peak && moment.end >= peak.position) {
            has_peak = true;
            if (!write_snapshot(&massif, peak.position, min_u64(peak.time_ns, moment.time_ns),
                                "peak", err))
                return false;
        }
        if (!write_snapshot(&massif, moment.end, moment.time_ns,
                            step && step % STEPS_PER_TREE == 0 ? "detailed" : NULL, err))
            return false;
    }
    return true;
}
