#include "inputs/setup.h"

#include <string.h>

static void list_hidden_functions(struct setup *setup) {
    if (strcmp(settings_value(&setup->settings, SETTING_HIDES_SYMBOLS)->text, "true") == 0)
        array_each (pattern, &settings_value(&setup->settings, SETTING_HIDDEN_SYMBOLS)->items)
            array_push(&setup->hidden_functions, pattern->text);
}

bool setup_read(struct setup *setup, const struct request *request, enum setup_need need,
                void (*warn)(const struct error *warning), struct error *err) {
    setup->flags = (struct symbol_flags){
        .debug_directories = request->values[OPTION_DEBUG_DIR],
        .symbol_paths = request->values[OPTION_SYMBOL_PATH],
        .remappings = request->values[OPTION_REMAP],
        .sysroot = request_text(request, OPTION_SYSROOT, NULL),
        .executable = request_text(request, OPTION_EXECUTABLE, NULL),
        .uses_debuginfod = request_has(request, OPTION_DEBUGINFOD),
    };
    if (!symbol_flags_check(&setup->flags, err))
        return false;
    if (!settings_load(&setup->settings, err)) {
        if (need == SETUP_NEEDS_OPTIONS)
            return false;
        warn(err);
    } else if (setup->settings.has_warning && need == SETUP_NEEDS_OPTIONS) {
        warn(&setup->settings.warning);
    }
    symbol_setup_make(&setup->symbols, &setup->flags, &setup->settings);
    list_hidden_functions(setup);
    return true;
}

void setup_free(struct setup *setup) {
    array_free(&setup->hidden_functions);
    symbol_setup_free(&setup->symbols);
    settings_free(&setup->settings);
}
