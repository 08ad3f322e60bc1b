#include "analysis/names/stack_words.h"

#include "analysis/names/bare_name.h"
#include "analysis/names/own_code.h"
#include "base/path.h"

#include <inttypes.h>
#include <string.h>

static char *call_in_words(const struct frame_names *names, const struct call *call) {
    CLEANUP(memory_cleanup) char *name = bare_name(strings_get(&names->labels, call->name));
    if (!call->line)
        return memory_format("`%s`", name);
    return memory_format("`%s` (%s:%" PRIu32 ")", name,
                         path_last_element(catalog_text(names->catalog, call->file)), call->line);
}

char *stack_in_words(struct frame_names *names, struct stack_id stack) {
    struct own_cursor cursor = {.stack = stack};
    const struct call *call = frame_names_next_own(names, &cursor);
    if (!call)
        return memory_copy_text("unknown code");
    CLEANUP(memory_cleanup) char *words = call_in_words(names, call);
    // A virtual destructor frees its own object, so the `delete` is in its caller.
    if (!strstr(words, "::~") || !(call = frame_names_next_own(names, &cursor)))
        return TAKE(words);
    CLEANUP(memory_cleanup) char *caller = call_in_words(names, call);
    return memory_format("%s under %s", words, caller);
}
