#include "cli/ask.h"

#include "cli/text/terminal.h"
#include "engine/session.h"
#include "inputs/files.h"
#include "inputs/setup.h"

enum { MOST_NOTICES_SHOWN = 5 };

static void tell_of_conversion(void) {
    fputs("memtrace: converting the recording; `memtrace import` would do that once for all\n",
          stderr);
}

static void print_warnings(const struct answer *answer) {
    // Where both go to one place, they then come after the answer, and not in the middle of it.
    fflush(stdout);
    array_each (lack, &answer->lacks) {
        struct error warning = lack_as_warning(lack);
        terminal_print_warning(&warning);
    }
    array_each (warning, &answer->warnings)
        terminal_print_warning(warning);
    for (size_t i = 0; i < min_u64(answer->dump_notices.count, MOST_NOTICES_SHOWN); i++) {
        fputs("notice from the dump: ", stderr);
        terminal_put_text(stderr, answer->dump_notices.items[i], 0);
        fputc('\n', stderr);
    }
    if (answer->dump_notices.count > MOST_NOTICES_SHOWN)
        fputs("memtrace: it has more notices; `objects --summary --json` lists them\n", stderr);
}

static bool deliver(const struct answer *answer, const struct question *question,
                    struct error *err) {
    if (question->use && !question->use(answer, question->context, err))
        return false;
    if (request_has(answer->request, OPTION_JSON))
        return answer_write_json(answer, stdout, err);
    return !question->print_text || question->print_text(answer, err);
}

bool ask(const struct request *request, struct question question, struct error *err) {
    CLEANUP(setup_free) struct setup setup = {0};
    if (!setup_read(&setup, request, SETUP_CAN_DO_WITHOUT, terminal_print_warning, err))
        return false;
    struct request asked = *request;
    setup_lend(&setup, &asked);
    if (!request_has(request, OPTION_JSON)) {
        asked.default_top = question.text_top;
        asked.default_points = question.text_points;
    }
    struct named_files files = {.places = setup.symbols.places,
                                .on_slow_conversion = tell_of_conversion};
    CLEANUP(session_free)
    struct session session = session_start(named_files_opener(&files), SESSION_ONE_REQUEST);
    CLEANUP(answer_free) struct answer answer = {0};
    bool is_done = session_ask(&session, question.query, &asked, &answer, err) &&
                   deliver(&answer, &question, err);
    print_warnings(&answer);
    return is_done;
}
