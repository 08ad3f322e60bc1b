#include "analysis/findings/findings.h"

#include "analysis/findings/explanation.h"
#include "analysis/findings/misplaced.h"
#include "trace/read/note_reader.h"

// Of one source, which gives its findings in order.
struct gathering {
    const struct trace *trace;
    const struct filters *filters;
    struct selection of_blocks;
    bool needs_block;
    uint64_t limit, certain_count;
    finding_array unexplained;
    struct findings found;
};

void findings_free(struct findings *findings) {
    array_free(&findings->kept);
}

static void gathering_free(struct gathering *gathering) {
    array_free(&gathering->unexplained);
    findings_free(&gathering->found);
}

// A heap that is older than the recording has blocks whose allocations were never seen.
static bool is_doubtful(const struct finding *finding) {
    return finding->kind == FINDING_UNKNOWN_FREE && finding->is_heap_older;
}

static bool misses_calls_of_malloc(const struct trace *trace) {
    array_each (lack, &trace->noted_lacks)
        if (lack->kind == LACK_ALLOCATOR)
            return true;
    return false;
}

// However late the recording began, the second free of a block that it saw is a mistake, unless
// the address can have been given out again unseen in between.
static bool is_unproven(const struct trace *trace, const struct finding *finding) {
    if (finding->kind != FINDING_DOUBLE_FREE || !finding->is_heap_older)
        return false;
    array_each (gap, &trace->gaps)
        if (gap->position <= finding->position &&
            (!gap->is_pause || gap->position > finding->life.death.position))
            return true;
    // An allocator that notices a double free ends the program.
    bool has_died = trace_ending(trace) == ENDING_SIGNAL || trace_ending(trace) == ENDING_EXCEPTION;
    return !has_died && catalog_heap(&trace->catalog, finding->heap)->flags & HEAP_IS_MALLOC &&
           misses_calls_of_malloc(trace);
}

static bool passes(const struct gathering *gathering, const struct finding *finding) {
    const bool *stacks = gathering->filters->stacks;
    struct stack_id block_stack =
        catalog_site(&gathering->trace->catalog, finding->life.block.site)->stack;
    return (!stacks || stacks[finding->stack.value] || stacks[block_stack.value]) &&
           (!gathering->needs_block ||
            (finding->has_block && selection_holds(&gathering->of_blocks, &finding->life)));
}

static bool settle(struct gathering *gathering, struct error *err) {
    if (!findings_explain(&gathering->unexplained, gathering->trace, err))
        return false;
    array_each (finding, &gathering->unexplained) {
        if (is_doubtful(finding) || is_unproven(gathering->trace, finding)) {
            gathering->found.unjudged++;
            continue;
        }
        if (!passes(gathering, finding))
            continue;
        gathering->found.total++;
        if (gathering->found.kept.count < gathering->limit)
            array_push(&gathering->found.kept, *finding);
    }
    gathering->unexplained.count = 0;
    return true;
}

static bool add(struct gathering *gathering, struct finding finding, struct error *err) {
    const struct filters *filters = gathering->filters;
    if ((filters->heaps && !filters->heaps[finding.heap.value]) ||
        (filters->selection.threads && !filters->selection.threads[finding.thread.value]))
        return true;
    // One that will be counted whatever its block, and not shown, needs no explaining.
    if (!gathering->needs_block && !filters->stacks && !is_doubtful(&finding) &&
        gathering->certain_count++ >= gathering->limit) {
        gathering->found.total++;
        return true;
    }
    array_push(&gathering->unexplained, finding);
    return gathering->unexplained.count < FINDINGS_MOST_KEPT || settle(gathering, err);
}

static bool add_note(void *gathering, const struct note *note, struct error *err) {
    struct finding finding = {.position = note->position,
                              .time_ns = note->time_ns,
                              .thread = note->thread,
                              .stack = note->stack};
    switch (note->kind) {
    case NOTE_UNKNOWN_FREE:
        finding.kind = FINDING_UNKNOWN_FREE;
        finding.heap = note->unknown_free.heap;
        finding.address = note->unknown_free.address;
        finding.is_heap_older = note->unknown_free.is_heap_older;
        break;
    case NOTE_DOUBLE_ALLOCATION:
        finding.kind = FINDING_DOUBLE_ALLOCATION;
        finding.heap = note->double_allocation.heap;
        finding.address = note->double_allocation.address;
        finding.size = note->double_allocation.size;
        break;
    case NOTE_DESTROYED_WITH_BLOCKS:
        finding.kind = FINDING_DESTROYED_WITH_BLOCKS;
        finding.heap = note->destroyed_with_blocks.heap;
        finding.address = note->destroyed_with_blocks.largest_address;
        finding.left_behind = note->destroyed_with_blocks.blocks;
        break;
    case NOTE_UNKNOWN_HEAP:
        finding.kind = FINDING_UNKNOWN_HEAP;
        finding.address = note->unknown_heap.address;
        finding.size = note->unknown_heap.size;
        finding.heap_number = note->unknown_heap.heap_number;
        break;
    case NOTE_DOUBLE_RESERVATION:
    case NOTE_UNKNOWN_RELEASE:
        finding.kind = note->kind == NOTE_UNKNOWN_RELEASE ? FINDING_UNKNOWN_RELEASE
                                                          : FINDING_DOUBLE_RESERVATION;
        finding.address = note->range.address;
        finding.size = note->range.size;
        break;
    default:
        return true; // A kind that a later release has added.
    }
    finding.block_address = finding.address;
    return add(gathering, finding, err);
}

static bool add_misplaced(void *context, const struct misplaced *misplaced, struct error *err) {
    struct gathering *gathering = context;
    const struct block *block = &misplaced->block;
    struct finding finding = {.kind = FINDING_OVERLAP,
                              .position = block->birth,
                              .time_ns = block->birth_ns,
                              .thread = block->thread,
                              .stack = catalog_site(&gathering->trace->catalog, block->site)->stack,
                              .heap = misplaced->heap,
                              .address = block->address,
                              .size = block->size,
                              .block_address = misplaced->overlaid_address};
    if (misplaced->is_outside) {
        // The block to show is the new one itself, which is live just after its birth.
        finding.kind = FINDING_OUTSIDE_CORES;
        finding.position++;
        finding.block_address = block->address;
    }
    return add(gathering, finding, err);
}

// A note at a position comes before the birth there.
static bool is_earlier(const struct finding *misplaced, const struct finding *noted) {
    uint64_t birth =
        misplaced->kind == FINDING_OUTSIDE_CORES ? misplaced->position - 1 : misplaced->position;
    return birth < noted->position;
}

bool findings_make(struct findings *findings, const struct trace *trace,
                   const struct filters *filters, uint64_t limit, struct error *err) {
    limit = limit ? min_u64(limit, FINDINGS_MOST_KEPT) : FINDINGS_MOST_KEPT;
    *findings = (struct findings){0};
    struct selection of_blocks = filters->selection;
    of_blocks.sites = of_blocks.threads = NULL;
    bool needs_block = !selection_needs_only_sites(&of_blocks) ||
                       !interval_is_unbounded(of_blocks.born) ||
                       !interval_is_unbounded(of_blocks.died);
    struct gathering start = {.trace = trace,
                              .filters = filters,
                              .of_blocks = of_blocks,
                              .needs_block = needs_block,
                              .limit = limit};
    CLEANUP(gathering_free) struct gathering noted = start, misplaced = start;
    if (!notes_each(trace, NOTES_FINDINGS, 0, trace->spans.count, add_note, &noted, err) ||
        !settle(&noted, err) ||
        !misplaced_each(trace, filters->heaps, add_misplaced, &misplaced, err) ||
        !settle(&misplaced, err))
        return false;

    findings->total = noted.found.total + misplaced.found.total;
    findings->unjudged = noted.found.unjudged;
    // Both lists are in order, so merging them keeps the first findings of the whole.
    const finding_array *a = &noted.found.kept, *b = &misplaced.found.kept;
    for (size_t i = 0, j = 0; i + j < min_u64(limit, a->count + b->count);) {
        bool takes_b = i == a->count || (j < b->count && is_earlier(&b->items[j], &a->items[i]));
        array_push(&findings->kept, takes_b ? b->items[j++] : a->items[i++]);
    }
    return true;
}
