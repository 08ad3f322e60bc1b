#include "cli/query_on.h"

#include "cli/commands.h"

struct redirection {
    struct arguments arguments; // First, so that the query leads back to the whole.
    struct query_on on;
};

static bool pass_on(struct query *query, struct error *err) {
    const struct query_on *on = &((const struct redirection *)query->arguments)->on;
    bool is_answered = on->answer(query, on->context, err);
    query->is_json = false;
    query->names_trace_in_warnings = on->is_one_of_several;
    return is_answered;
}

bool query_run_on(const struct arguments *arguments, struct query_on on, struct error *err) {
    struct command command = *arguments->command;
    command.answer = pass_on;
    const char *operands[] = {on.path, NULL};
    struct redirection redirection = {*arguments, on};
    redirection.arguments.command = &command;
    redirection.arguments.operands = (text_array){operands, 1, COUNT_OF(operands)};
    return query_run(&redirection.arguments, err);
}

bool arguments_measure(const struct arguments *arguments, enum measure *measure,
                       struct error *err) {
    size_t index = MEASURE_BYTES;
    bool is_valid = arguments_choice(arguments, OPTION_MEASURE, MEASURE_NAMES, &index, err);
    *measure = is_valid ? (enum measure)index : MEASURE_BYTES;
    return is_valid;
}
