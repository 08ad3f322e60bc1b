#include "analysis/names/stack_words.h"

#include "analysis/names/bare_name.h"
#include "analysis/names/own_code.h"
#include "base/path.h"

#include <inttypes.h>

char *stack_in_words(struct frame_names *names, struct stack_id stack) {
    const struct call *call = frame_names_own(names, stack);
    if (!call)
        return memory_copy_text("unknown code");
    CLEANUP(memory_cleanup) char *name = bare_name(strings_get(&names->labels, call->name));
    if (!call->line)
        return memory_format("`%s`", name);
    return memory_format("`%s` (%s:%" PRIu32 ")", name,
                         path_last_element(catalog_text(names->catalog, call->file)), call->line);
}
