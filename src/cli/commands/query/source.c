// `memtrace source`.
#include "engine/queries/code/source.h"
#include "base/text/units.h"
#include "cli/ask.h"
#include "cli/commands/query/group.h"
#include "cli/text/code.h"
#include "cli/text/terminal.h"

enum { TEXT_FILES = 5, FIGURE_COLUMNS = 11, LINE_COLUMNS = 6 };

static bool has_figure(const struct line_figures *figures) {
    return figures->through.count || figures->own[LINE_MADE].count ||
           figures->own[LINE_LEAKED].count;
}

static bool is_near_figure(const struct source_listing *listing, size_t index) {
    size_t first = index - min_u64(index, SOURCE_CONTEXT_LINES);
    for (size_t i = first; i < min_u64(index + SOURCE_CONTEXT_LINES + 1, listing->lines.count); i++)
        if (has_figure(&listing->lines.items[i]))
            return true;
    return false;
}

static void print_cell(bool is_shown, struct short_text text, enum style style) {
    printf("%s%*s%s", terminal_style(stdout, style), FIGURE_COLUMNS, is_shown ? text.text : "",
           terminal_style(stdout, STYLE_PLAIN));
}

static void print_line(const struct line_figures *figures, const char *text, bool has_leaks) {
    struct amount live = figures->own[LINE_LIVE], leaked = figures->own[LINE_LEAKED];
    print_cell(live.count, format_size(live.bytes), STYLE_BOLD);
    print_cell(figures->through.count > live.count,
               format_size(figures->through.bytes - live.bytes), STYLE_DIM);
    uint64_t allocations = figures->own[LINE_MADE].count;
    print_cell(allocations, format_count(allocations), STYLE_PLAIN);
    if (has_leaks)
        print_cell(leaked.count, format_size(leaked.bytes), STYLE_ERROR);
    printf(" %s%*u%s  ", terminal_style(stdout, STYLE_DIM), LINE_COLUMNS, figures->line,
           terminal_style(stdout, STYLE_PLAIN));
    if (text)
        text_print_code(text, (size_t)(has_leaks ? 4 : 3) * FIGURE_COLUMNS + LINE_COLUMNS + 3);
    putchar('\n');
}

static void print_heading(const struct catalog *catalog, const struct source_listing *listing,
                          bool has_leaks) {
    printf("\n%s", terminal_style(stdout, STYLE_BOLD));
    terminal_put_text(stdout, catalog_text(catalog, listing->file->path), 0);
    printf("%s%s\n", terminal_style(stdout, STYLE_PLAIN),
           listing->code.is_embedded ? ", from the trace" : "");
    enum code_state state = listing->code.file.state;
    fputs(terminal_style(stdout, STYLE_WARNING), stdout);
    if (text_code_doubt(state))
        printf("This file %s, so the figures may stand beside the wrong lines.\n",
               text_code_doubt(state));
    if (state == CODE_MISSING)
        puts(
            "No such source file is under the working directory. Name its directory with --source-dir DIR.");
    fputs(terminal_style(stdout, STYLE_PLAIN), stdout);
    printf("%s%*s%*s%*s%*s %*s%s\n", terminal_style(stdout, STYLE_DIM), FIGURE_COLUMNS, "live",
           FIGURE_COLUMNS, "in callees", FIGURE_COLUMNS, "allocs", has_leaks ? FIGURE_COLUMNS : 0,
           has_leaks ? "leaked" : "", LINE_COLUMNS, "line", terminal_style(stdout, STYLE_PLAIN));
}

// Returns whether any line was left out.
static bool print_listing(const struct source_listing *listing, bool has_leaks, bool is_whole) {
    bool is_partial = false, is_skipping = false;
    for (size_t i = 0; i < listing->lines.count; i++) {
        const struct line_figures *figures = &listing->lines.items[i];
        bool is_shown = is_whole || is_near_figure(listing, i);
        if (is_shown)
            print_line(figures, code_text_line(&listing->code, figures->line), has_leaks);
        else if (!is_skipping)
            printf("%*s…\n", (has_leaks ? 4 : 3) * FIGURE_COLUMNS + LINE_COLUMNS, "");
        is_skipping = !is_shown;
        is_partial |= is_skipping;
    }
    return is_partial;
}

static bool print_source(const struct answer *answer, struct error *err) {
    (void)err;
    const struct source_answer *source = answer->data;
    bool has_leaks = source->leaked.snapshot != NULL;
    bool is_partial = source->listings.count < source->files.count;
    const char *set = request_text(answer->request, OPTION_AMONG, NULL);
    struct short_text at = format_seconds(source->at.time_ns);
    if (set)
        terminal_print_heading("Bytes among %s, and their allocations until %s", set, at.text);
    else
        terminal_print_heading("Bytes live at %s, and allocations until then", at.text);
    array_each (listing, &source->listings) {
        print_heading(&answer->view->trace->catalog, listing, has_leaks);
        is_partial |= print_listing(listing, has_leaks, view_is_whole(answer->view));
    }
    if (is_partial)
        printf("%sSome lines or files are left out; --top 0 shows all.%s\n",
               terminal_style(stdout, STYLE_DIM), terminal_style(stdout, STYLE_PLAIN));
    return true;
}

bool command_source(const struct request *request, struct error *err) {
    return ask(request,
               (struct question){
                   .query = &SOURCE_QUERY, .print_text = print_source, .text_top = TEXT_FILES},
               err);
}
