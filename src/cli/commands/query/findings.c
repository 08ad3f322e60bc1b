// `memtrace findings`.
#include "engine/queries/blocks/findings.h"
#include "base/text/units.h"
#include "cli/ask.h"
#include "cli/commands/query/group.h"
#include "cli/text/blocks.h"
#include "cli/text/terminal.h"

#include <inttypes.h>

static void print_finding_heading(const struct catalog *catalog, const struct finding *finding) {
    printf("\n%s%s%s: ", terminal_style(stdout, STYLE_ERROR), finding_kind_phrase(finding->kind),
           terminal_style(stdout, STYLE_PLAIN));
    if (finding->kind == FINDING_DESTROYED_WITH_BLOCKS)
        printf("%s in %s block%s", format_size(finding->left_behind.bytes).text,
               format_count(finding->left_behind.count).text, plural(finding->left_behind.count));
    else if (finding->kind == FINDING_UNKNOWN_HEAP)
        printf("heap number %" PRIu64, finding->heap_number);
    else if (finding->kind == FINDING_CRASH)
        fputs(crash_signal_name(finding->crash->signal), stdout);
    else if (finding->kind == FINDING_FAILED_ALLOCATION)
        fputs(format_size(finding->size).text, stdout);
    else
        printf("0x%" PRIx64, finding->address);
    if (id_is_set(finding->heap))
        text_print_heap(catalog, finding->heap);
    putchar('\n');
}

static void print_suspects(const struct view *view, const struct crash *crash) {
    static const char *const prefixes[SUSPECT_ROLE_COUNT] = {
        [SUSPECT_FREED] = "  a freed suspect: ",
        [SUSPECT_LIVE] = "  a suspect: ",
        [SUSPECT_BELOW] = "  the block below: "};
    array_each (clue, &crash->clues)
        for (enum suspect_role role = 0; role < SUSPECT_ROLE_COUNT; role++)
            if (clue_suspect(clue, role))
                text_print_block(view, prefixes[role], clue_suspect(clue, role));
}

static const char *filters_phrase(const struct request *request) {
    static const enum option narrowing[] = {OPTION_HEAP,      OPTION_THREAD,   OPTION_SCOPE,
                                            OPTION_IN,        OPTION_MIN_SIZE, OPTION_MAX_SIZE,
                                            OPTION_ALLOCATED, OPTION_FREED};
    for (size_t i = 0; i < COUNT_OF(narrowing); i++)
        if (request_has(request, narrowing[i]))
            return " that pass the filters";
    return "";
}

static bool print_findings(const struct answer *answer, struct error *err) {
    (void)err;
    const struct view *view = answer->view;
    const struct findings *findings = answer->data;
    bool is_in_doubt = findings->total == 0 && lacks_bearing_on(&answer->lacks, ASPECT_FINDINGS);
    terminal_print_heading(
        "%s finding%s%s%s", findings->total ? format_count(findings->total).text : "No",
        plural(findings->total), findings->total ? "" : filters_phrase(answer->request),
        is_in_doubt ? ", but misuse cannot be ruled out" : "");
    array_each (finding, &findings->kept) {
        print_finding_heading(&view->trace->catalog, finding);
        text_print_explanation(view, finding);
        text_print_event(view, finding->crash ? "crashed" : "called", finding->time_ns,
                         finding->thread, finding->stack);
        if (finding->crash)
            print_suspects(view, finding->crash);
        else if (finding->has_block)
            text_print_block(view,
                             finding->kind == FINDING_DESTROYED_WITH_BLOCKS ? "  the largest: "
                                                                            : "  the block: ",
                             &finding->life);
    }
    text_print_left_out(findings->total, add_saturating(findings->kept.count, view->skip));
    return true;
}

bool command_findings(const struct request *request, struct error *err) {
    return ask(request,
               (struct question){
                   .query = &FINDINGS_QUERY, .print_text = print_findings, .text_top = TEXT_BLOCKS},
               err);
}
