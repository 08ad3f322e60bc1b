#include "cli/text/nesting.h"

#include "base/text/units.h"
#include "cli/text/terminal.h"

void text_print_nested(struct amount nested) {
    if (nested.count || nested.bytes)
        printf("  The rows also count %s in %s block%s of nested heaps, inside these.\n",
               format_size(nested.bytes).text, format_count(nested.count).text,
               plural(nested.count));
}
