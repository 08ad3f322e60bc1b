// `memtrace moment`.
#include "engine/queries/time/moment.h"
#include "base/text/units.h"
#include "cli/ask.h"
#include "cli/commands/query/group.h"
#include "cli/text/terminal.h"

#include <inttypes.h>

static void print_mark(const struct catalog *catalog, const char *side,
                       struct numbered_mark numbered) {
    if (!numbered.mark)
        return;
    printf("  %s ", side);
    terminal_put_text(stdout, catalog_text(catalog, numbered.mark->name), 0);
    if (numbered.occurrence > 1)
        printf("#%" PRIu64, numbered.occurrence);
    printf(", at %s\n", format_seconds(numbered.mark->time_ns).text);
}

static bool print_moment(const struct answer *answer, struct error *err) {
    (void)err;
    const struct moment_answer *moment = answer->data;
    const struct catalog *catalog = &answer->view->trace->catalog;
    terminal_print_heading("%s", format_seconds(moment->at.time_ns).text);
    if (moment->around.game_frame != NO_GAME_FRAME)
        printf("  in frame %" PRIu64 "\n", moment->around.game_frame);
    print_mark(catalog, "after", moment->around.previous_mark);
    print_mark(catalog, "before", moment->around.next_mark);
    return true;
}

bool command_moment(const struct request *request, struct error *err) {
    return ask(request, (struct question){.query = &MOMENT_QUERY, .print_text = print_moment}, err);
}
