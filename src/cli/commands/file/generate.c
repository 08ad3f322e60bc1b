// memtrace generate: the man page and the shells' completions.
#include "cli/commands/file/group.h"
#include "cli/help/completions.h"
#include "cli/help/reference.h"

#include <string.h>

static const struct {
    const char *name;
    void (*print)(void);
} OUTPUTS[] = {
    {"man", reference_print_man},     {"markdown", reference_print_markdown},
    {"bash", completions_print_bash}, {"zsh", completions_print_zsh},
    {"fish", completions_print_fish},
};

bool command_generate(const struct arguments *arguments, struct error *err) {
    const char *name = arguments->operands.items[0];
    for (size_t i = 0; i < COUNT_OF(OUTPUTS); i++) {
        if (strcmp(name, OUTPUTS[i].name) == 0) {
            OUTPUTS[i].print();
            return true;
        }
    }
    error_usage(err, "memtrace cannot generate \"%s\"", name);
    return error_add_hint(err, "choose man, markdown, bash, zsh or fish");
}
