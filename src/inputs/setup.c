#include "cli/setup.h"

#include "cli/text/terminal.h"

bool setup_read(struct setup *setup, const struct arguments *arguments, enum setup_need need,
                struct error *err) {
    const text_array *values = arguments->values;
    setup->flags = (struct symbol_flags){values[OPTION_DEBUG_DIR],
                                         values[OPTION_SYMBOL_PATH],
                                         values[OPTION_REMAP],
                                         arguments_text(arguments, OPTION_SYSROOT, NULL),
                                         arguments_text(arguments, OPTION_EXECUTABLE, NULL),
                                         arguments_has(arguments, OPTION_DEBUGINFOD)};
    if (!symbol_flags_check(&setup->flags, err))
        return false;
    if (!settings_load(&setup->settings, err)) {
        if (need == SETUP_NEEDS_OPTIONS)
            return false;
        terminal_print_warning(err);
    } else if (setup->settings.has_warning && need == SETUP_NEEDS_OPTIONS) {
        terminal_print_warning(&setup->settings.warning);
    }
    symbol_setup_make(&setup->symbols, &setup->flags, &setup->settings);
    return true;
}

void setup_free(struct setup *setup) {
    symbol_setup_free(&setup->symbols);
    settings_free(&setup->settings);
}
