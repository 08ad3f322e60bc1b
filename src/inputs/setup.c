#include "inputs/setup.h"

#include "base/os/os.h"

#include <string.h>

static text_array texts_of(const struct settings *settings, enum setting setting) {
    text_array texts = {0};
    array_each (item, &settings_value(settings, setting)->items)
        array_push(&texts, item->text);
    return texts;
}

static void list_patterns(struct setup *setup) {
    const struct settings *settings = &setup->settings;
    if (strcmp(settings_value(settings, SETTING_HIDES_SYMBOLS)->text, "true") == 0)
        setup->patterns.hidden = texts_of(settings, SETTING_HIDDEN_SYMBOLS);
    setup->patterns.own = texts_of(settings, SETTING_OWN_CODE);
    setup->patterns.not_own = texts_of(settings, SETTING_NOT_OWN_CODE);
}

static bool list_code_places(struct setup *setup, const struct request *request,
                             struct error *err) {
    setup->code.symbols = &setup->symbols.places;
    array_each (directory, &request->values[OPTION_SOURCE_DIR]) {
        if (source_is_missing(*directory)) {
            error_set(err, "cannot use --source-dir %s: there is no such directory", *directory);
            return error_add_hint(err, "check the path");
        }
        array_push(&setup->code.directories, *directory);
    }
    array_each (item, &settings_value(&setup->settings, SETTING_SOURCE_DIRECTORIES)->items)
        array_push(&setup->code.directories, item->text);
    return true;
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
    list_patterns(setup);
    return list_code_places(setup, request, err);
}

void setup_lend(const struct setup *setup, struct request *request) {
    request->saved = setup->patterns;
    request->code_finder = code_files_finder(&setup->code);
}

void setup_free(struct setup *setup) {
    array_free(&setup->patterns.hidden);
    array_free(&setup->patterns.own);
    array_free(&setup->patterns.not_own);
    array_free(&setup->code.directories);
    symbol_setup_free(&setup->symbols);
    settings_free(&setup->settings);
}
