#include "export/page/excerpt.h"

#include "analysis/findings/findings.h"
#include "analysis/names/pattern.h"
#include "analysis/names/wrappers.h"
#include "base/containers/radix_sort.h"
#include "base/text/units.h"
#include "export/page/note_sieve.h"
#include "trace/write/trim.h"

// With no module, a frame's offset is an address. No variable lies at this one.
enum { STAND_IN_OFFSET = 2 };

struct writing {
    const struct export *export;
    const struct block_choice *choice;
    struct catalog catalog;
    struct note_sieve notes;
};

static void writing_free(struct writing *writing) {
    catalog_free(&writing->catalog);
    note_sieve_free(&writing->notes);
}

void excerpts_free(excerpt_array *excerpts) {
    array_each (excerpt, excerpts)
        trace_close(excerpt->trace);
    array_free(excerpts);
}

// A total is the sum of the heaps that lie in no other. As in any query, a heap counts in full once
// the blocks that it lies in may be missing.
static void detach_heaps(struct catalog *catalog, const struct export *export) {
    bool are_heaps_whole = !export_is_filtered_within_heaps(export);
    const bool *chosen = export->filters->heaps;
    array_each (heap, &catalog->heaps) {
        if (!are_heaps_whole)
            heap->parent = NO_HEAP;
        while (chosen && id_is_set(heap->parent) && !chosen[heap->parent.value])
            heap->parent = catalog_heap(catalog, heap->parent)->parent;
    }
}

static void blank_hidden_symbols(struct catalog *catalog, const text_array *patterns) {
    struct symbol blank = {.function = catalog_add_text(catalog, EXCERPT_HIDDEN_NAME)};
    array_each (symbol, &catalog->symbols)
        array_each (pattern, patterns)
            if (id_is_set(symbol->function) &&
                pattern_matches_function(*pattern, catalog_text(catalog, symbol->function)))
                *symbol = blank;
}

static struct frame_id add_stand_in(struct catalog *catalog) {
    struct frame_id frame = catalog_intern_frame(catalog, NO_MODULE, STAND_IN_OFFSET);
    struct text_id name = catalog_add_text(catalog, "(blocks that the page leaves out)");
    catalog_set_variable(catalog, frame, (struct variable_symbol){.name = name});
    return frame;
}

static void make_catalog(struct writing *writing) {
    const struct export *export = writing->export;
    struct catalog *catalog = &writing->catalog;
    catalog_copy(catalog, &export->trace->catalog);
    for (enum property key = 0; key < PROPERTY_COUNT; key++)
        catalog->properties[key] = export->trace->catalog.properties[key];
    if (writing->choice->kind == CHOICE_OF_SAMPLE)
        catalog_set_property(catalog, PROPERTY_SAMPLE_BYTES, writing->choice->sample_bytes, NULL);
    detach_heaps(catalog, export);
    wrappers_note_for_part(catalog, writing->choice->sites, &export->hidden);
    blank_hidden_symbols(catalog, &export->hidden);
}

static void say_left_out(struct builder *builder, char *owned_text) {
    CLEANUP(memory_cleanup) char *text = owned_text;
    builder_add_lack(builder, LACK_LEFT_OUT, text);
}

static char *describe_lasting(const struct block_choice *choice) {
    return memory_format(
        TO_STAY_SMALL
        "the page holds %s of the %s blocks, and leaves out small, short-lived ones. The heap is "
        "exact at the peak, at the end%s. Elsewhere it is too low, by %s on average, so the "
        "timeline sags between those moments, and there is too much free space. Allocations and "
        "temporaries are too few: the sample under Traces estimates the allocations and the "
        "timeline, and `memtrace open TRACE` has all",
        format_count(choice->births.count).text, format_count(choice->selected_count).text,
        choice->is_exact_at_marks ? ", at each mark and at the last snapshot"
                                  : " and at the last snapshot",
        format_size(choice->mean_bytes_left_out).text);
}

// The excerpt is a whole file, so it would not show this by itself.
static void repeat_state_of_file(const struct export *export, struct builder *builder) {
    enum lack_kind kind =
        export->trace->chunks.state == FILE_GROWING ? LACK_UNFINISHED : LACK_DAMAGED;
    const struct lack *lack = lacks_find(export->lacks, kind);
    if (export->trace->chunks.state != FILE_WHOLE && lack)
        builder_add_lack(builder, kind, lack->text);
}

static void add_lacks(void *context, struct builder *builder) {
    const struct writing *writing = context;
    const struct export *export = writing->export;
    const struct block_choice *choice = writing->choice;
    repeat_state_of_file(export, builder);
    if (export_is_filtered(export))
        say_left_out(builder,
                     memory_format("the page was made with %s, and holds no other blocks. Their "
                                   "space looks free, and RSS and mappings are left out",
                                   export->narrowing));
    if (choice->kind == CHOICE_OF_LASTING)
        say_left_out(builder, describe_lasting(choice));
    if (choice->kind == CHOICE_OF_SAMPLE)
        say_left_out(builder,
                     memory_format(TO_STAY_SMALL
                                   "this is a sample of %s of the %s blocks, with "
                                   "no findings, snapshots or RSS; `memtrace open TRACE` has all",
                                   format_count(choice->births.count).text,
                                   format_count(choice->selected_count).text));
    char *notes = note_sieve_describe_excess(&writing->notes);
    if (notes)
        say_left_out(builder, notes);
}

static bool keeps_note(void *writing, struct note *note) {
    return note_sieve_keeps(&((struct writing *)writing)->notes, note);
}

static bool keeps_snapshot(void *writing, struct snapshot *snapshot) {
    return note_sieve_keeps_snapshot(&((struct writing *)writing)->notes, snapshot);
}

static struct trace *write_excerpt(const struct export *export, const struct block_choice *choice,
                                   const finding_array *findings, uint64_t most_blocks,
                                   struct error *err) {
    CLEANUP(writing_free) struct writing writing = {.export = export, .choice = choice};
    make_catalog(&writing);
    note_sieve_init(&writing.notes,
                    (struct note_terms){.export = export,
                                        .choice = choice,
                                        .findings = findings,
                                        .most_blocks = most_blocks,
                                        .stand_in = add_stand_in(&writing.catalog)});
    struct note moment = {
        .kind = NOTE_MARK,
        .position = export->at.end,
        .time_ns = export->at.time_ns,
        .mark = {.name = EXCERPT_MOMENT_NAME, .ranges_tied = export->at.ranges_tied}};
    struct replay_sieve sieve = {.catalog = &writing.catalog,
                                 .births = &choice->births,
                                 .added_note = export->has_own_moment ? &moment : NULL,
                                 .context = &writing,
                                 .keeps_note = keeps_note,
                                 .keeps_snapshot = keeps_snapshot,
                                 .finish = add_lacks};
    return trim_through_sieve(export->trace, export->from, export->to, &sieve, err);
}

// A finding needs its block, or it would be explained as another kind.
static u64_array evidence_of(const finding_array *findings) {
    u64_array births = {0};
    array_each (finding, findings) {
        if (finding->has_block)
            array_push(&births, finding->life.block.birth);
        if (finding->kind == FINDING_OVERLAP)
            array_push(&births, finding->position);
    }
    CLEANUP(array_cleanup) u64_array scratch = {0};
    radix_sort(&births, 0, &scratch);
    return births;
}

bool excerpts_make(excerpt_array *excerpts, const struct export *export, uint64_t most_blocks,
                   struct error *err) {
    CLEANUP(findings_free) struct findings findings = {0};
    if (!catalog_sample_bytes(&export->trace->catalog) &&
        !findings_make(&findings, export->trace, export->filters, MOST_FINDINGS_IN_PAGE, err))
        return false;
    CLEANUP(array_cleanup) u64_array evidence = evidence_of(&findings.kept);
    CLEANUP(block_choices_free) struct block_choices choices = {0};
    if (!block_choices_make(
            &choices, export,
            (struct choice_terms){.most_blocks = most_blocks, .evidence = &evidence}, err))
        return false;
    for (size_t i = 0; i < choices.count; i++) {
        const struct block_choice *choice = &choices.items[i];
        struct trace *trace = write_excerpt(export, choice, &findings.kept, most_blocks, err);
        if (!trace)
            return false;
        array_push(excerpts, (struct excerpt){.kind = choice->kind, .trace = trace});
    }
    return true;
}
