// memtrace generate: the man page, the shells' completions and the viewer.
#include "cli/commands/file/group.h"
#include "cli/help/completions.h"
#include "cli/help/reference.h"
#include "pages/pages.h"

#include <string.h>

static const struct {
    const char *name;
    void (*print)(void);
} OUTPUTS[] = {
    {.name = "man", .print = reference_print_man},
    {.name = "markdown", .print = reference_print_markdown},
    {.name = "bash", .print = completions_print_bash},
    {.name = "zsh", .print = completions_print_zsh},
    {.name = "fish", .print = completions_print_fish},
};

static bool print_viewer(struct error *err) {
    if (!page_require_viewer(err))
        return false;
    page_begin(stdout, &PAGE_VIEWER, "memtrace");
    page_end(stdout, &PAGE_VIEWER);
    return true;
}

bool command_generate(const struct request *request, struct error *err) {
    const char *name = request->operands.items[0];
    if (strcmp(name, "viewer") == 0)
        return print_viewer(err);
    for (size_t i = 0; i < COUNT_OF(OUTPUTS); i++) {
        if (strcmp(name, OUTPUTS[i].name) == 0) {
            OUTPUTS[i].print();
            return true;
        }
    }
    error_usage(err, "memtrace cannot generate \"%s\"", name);
    return error_add_hint(err, "choose viewer, man, markdown, bash, zsh or fish");
}
