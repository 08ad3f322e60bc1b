#include "settings/symbol_setup.h"

#include "settings/places.h"
#include "symbols/search/debuginfod.h"
#include "symbols/search/symbol_path.h"

#include <string.h>
#include <unistd.h>

static bool check_place(const char *flag, const char *path, struct error *err) {
    if (!path || access(path, F_OK) == 0)
        return true;
    error_from_errno(err, "cannot use %s %s", flag, path);
    return error_add_hint(err, "check the path");
}

// As in a debugger, the places of a list need not all exist.
static bool is_one_place(const char *symbol_path) {
    return !strpbrk(symbol_path, SYMBOL_PATH_SEPARATORS) && !symbol_path_is_chain(symbol_path);
}

bool symbol_flags_check(const struct symbol_flags *flags, struct error *err) {
    array_each (path, &flags->symbol_paths)
        if (is_one_place(*path) && !check_place("--symbol-path", *path, err))
            return false;
    array_each (rule, &flags->remappings) {
        if (strchr(*rule, '='))
            continue;
        error_usage(err, "--remap does not take \"%s\"", *rule);
        return error_add_hint(err, "write FROM=TO, such as /build=/mnt/build");
    }
    return check_place("--sysroot", flags->sysroot, err) &&
           check_place("--executable", flags->executable, err) &&
           (!flags->uses_debuginfod || debuginfod_check(err));
}

static const char *keep(struct symbol_setup *setup, const char *text, size_t length) {
    return strings_get(&setup->texts, strings_add_bytes(&setup->texts, text, length));
}

static const char *keep_path(struct symbol_setup *setup, const char *path) {
    CLEANUP(memory_cleanup) char *expanded = places_expand(path);
    return keep(setup, expanded, strlen(expanded));
}

static void add_symbol_path(struct symbol_setup *setup, const char *path) {
    CLEANUP(memory_cleanup) char *list = memory_copy_text(path);
    for (char *rest = list; rest;) {
        const char *place = strsep(&rest, SYMBOL_PATH_SEPARATORS);
        if (!*place)
            continue;
        array_push(&setup->module_places, keep_path(setup, place));
        array_push(&setup->debug_directories, *array_last(&setup->module_places));
    }
}

static void add_rules(struct symbol_setup *setup, const struct symbol_flags *flags,
                      const struct settings *settings) {
    array_each (rule, &flags->remappings) {
        size_t length = strcspn(*rule, "=");
        array_push(&setup->rules, (struct path_rule){.platform = "",
                                                     .from = keep(setup, *rule, length),
                                                     .to = keep_path(setup, *rule + length + 1)});
    }
    array_each (rule, &settings_value(settings, SETTING_REMAPPINGS)->items) {
        const struct json_value *members = rule->items.items;
        const char *platform = members[REMAPPING_PLATFORM].text;
        const char *from = members[REMAPPING_PATH].text;
        array_push(&setup->rules,
                   (struct path_rule){.platform = keep(setup, platform, strlen(platform)),
                                      .from = keep(setup, from, strlen(from)),
                                      .to = keep_path(setup, members[REMAPPING_REPLACEMENT].text)});
    }
}

void symbol_setup_make(struct symbol_setup *setup, const struct symbol_flags *flags,
                       const struct settings *settings) {
    array_each (directory, &flags->debug_directories)
        array_push(&setup->debug_directories, keep_path(setup, *directory));
    array_each (path, &flags->symbol_paths)
        add_symbol_path(setup, *path);
    array_each (path, &settings_value(settings, SETTING_SYMBOL_PATHS)->items)
        add_symbol_path(setup, path->text);
    for (const char *const *variable = SYMBOL_PATH_VARIABLES; *variable; variable++)
        if (getenv(*variable))
            add_symbol_path(setup, getenv(*variable));
    add_rules(setup, flags, settings);
    const char *sysroot = keep_path(
        setup, flags->sysroot ? flags->sysroot : settings_value(settings, SETTING_SYSROOT)->text);
    CLEANUP(memory_cleanup) char *debug_in_sysroot = memory_format("%s/usr/lib/debug", sysroot);
    array_push(&setup->debug_directories, keep_path(setup, debug_in_sysroot));
    if (*sysroot)
        array_push(&setup->debug_directories, "/usr/lib/debug");
    array_push(&setup->debug_directories, NULL);
    array_push(&setup->module_places, NULL);
    setup->places = (struct symbol_places){
        .debug_directories = setup->debug_directories.items,
        .module_places = setup->module_places.items,
        .rules = setup->rules.items,
        .rule_count = setup->rules.count,
        .sysroot = *sysroot ? sysroot : NULL,
        .executable = flags->executable ? keep_path(setup, flags->executable) : NULL,
        .uses_debuginfod = flags->uses_debuginfod};
}

void symbol_setup_free(struct symbol_setup *setup) {
    array_free(&setup->debug_directories);
    array_free(&setup->module_places);
    array_free(&setup->rules);
    strings_free(&setup->texts);
}
