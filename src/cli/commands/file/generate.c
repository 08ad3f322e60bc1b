// memtrace generate: the man page and the shells' completions.
#include "cli/commands/file/group.h"
#include "cli/help/completions.h"
#include "cli/help/reference.h"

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

bool command_generate(const struct request *request, struct error *err) {
    const char *name = request->operands.items[0];
    for (size_t i = 0; i < COUNT_OF(OUTPUTS); i++) {
        if (strcmp(name, OUTPUTS[i].name) == 0) {
            OUTPUTS[i].print();
            return true;
        }
    }
    error_usage(err, "memtrace cannot generate \"%s\"", name);
    return error_add_hint(err, "choose man, markdown, bash, zsh or fish");
}
