// `memtrace moment`.
#include "base/text/units.h"
#include "cli/commands/query/group.h"
#include "cli/query.h"
#include "cli/text/terminal.h"
#include "engine/json/answers.h"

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

bool command_moment(struct query *query, struct error *err) {
    struct moment at;
    struct landmarks around;
    if (!query_moment(query, arguments_text(query->arguments, OPTION_AT, "end"), &at, err) ||
        !landmarks_around(query->trace, at, &around, err))
        return false;
    if (query->is_json) {
        json_landmarks(&query->json, NULL, &query->trace->catalog, at, &around);
        return true;
    }
    terminal_print_heading("%s", format_seconds(at.time_ns).text);
    if (around.game_frame != NO_GAME_FRAME)
        printf("  in frame %" PRIu64 "\n", around.game_frame);
    print_mark(&query->trace->catalog, "after", around.previous_mark);
    print_mark(&query->trace->catalog, "before", around.next_mark);
    return true;
}
