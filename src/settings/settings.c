#include "settings/settings.h"

#include "base/os/file.h"
#include "base/text/suggest.h"
#include "base/text/text_file.h"
#include "settings/places.h"

#include <assert.h>
#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum setting_type { TYPE_TEXT, TYPE_SWITCH, TYPE_PORT, TYPE_TEXTS, TYPE_REMAPPINGS };

// The legacy MemTrace's keys keep its spelling.
static const struct {
    const char *name;
    enum setting_type type;
    const char *initial;
} SETTINGS[SETTING_COUNT] = {
    [SETTING_HIDDEN_SYMBOLS] = {"SuppressedSymbols", TYPE_TEXTS, "[]"},
    [SETTING_HIDES_SYMBOLS] = {"EnableSuppression", TYPE_SWITCH, "true"},
    [SETTING_SYMBOL_PATHS] = {"SymbolPaths", TYPE_TEXTS, "[]"},
    [SETTING_REMAPPINGS] = {"ModulePathRemappings", TYPE_REMAPPINGS, "[]"},
    [SETTING_SYSROOT] = {"Sysroot", TYPE_TEXT, "\"\""},
    [SETTING_BIND_ADDRESS] = {"BindAddress", TYPE_TEXT, "\"127.0.0.1\""},
    [SETTING_BIND_PORT] = {"BindPort", TYPE_PORT, "9811"},
    [SETTING_HTTP_ADDRESS] = {"HttpAddress", TYPE_TEXT, "\"\""},
    [SETTING_TRACE_DIRECTORY] = {"TraceDirectory", TYPE_TEXT, "\"\""},
    [SETTING_CLIENT_TOKEN] = {"ClientToken", TYPE_TEXT, "\"\""},
};

static const char *const REMAPPING_KEYS[] = {"Platform", "Path", "ReplacementPath"};

static const char *const TYPE_EXAMPLES[] = {
    [TYPE_TEXT] = "a text in quotes",
    [TYPE_SWITCH] = "true or false",
    [TYPE_PORT] = "a port from 0 to 65535",
    [TYPE_TEXTS] = "a list such as [\"a\", \"b\"]",
    [TYPE_REMAPPINGS] = ("a list such as [{\"Platform\": \"Linux\", \"Path\": \"/build\", "
                         "\"ReplacementPath\": \"/mnt/build\"}]")};

const char *setting_name(enum setting setting) {
    return SETTINGS[setting].name;
}

bool setting_find(const char *name, enum setting *setting, struct error *err) {
    struct suggestions suggestions = {.wanted = name};
    for (*setting = 0; *setting < SETTING_COUNT; ++*setting) {
        if (names_have_same_letters(name, SETTINGS[*setting].name))
            return true;
        suggestions_consider(&suggestions, SETTINGS[*setting].name);
    }
    error_usage(err, "there is no option called \"%s\"", name);
    return error_add_hint(err, "%s`memtrace options` lists them", suggestions_text(&suggestions));
}

static struct json_value text_value(const char *text) {
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length && isblank((unsigned char)text[length - 1]))
        length--;
    return (struct json_value){JSON_STRING, memory_format("%.*s", (int)length, text)};
}

// "C:\temp" is valid JSON with a tab in it, and never what was meant.
static bool is_text(const struct json_value *value) {
    return value->kind == JSON_STRING && !strpbrk(value->text, "\b\f\n\r\t");
}

static bool take_remapping(const struct json_value *given, struct json_value *out) {
    array_extend(&out->items, REMAPPING_MEMBERS);
    array_each (member, &given->items) {
        size_t i = 0;
        while (i < REMAPPING_MEMBERS &&
               !(member->key && names_have_same_letters(member->key, REMAPPING_KEYS[i])))
            i++;
        if (i == REMAPPING_MEMBERS || out->items.items[i].text ||
            (!is_text(member) && member->kind != JSON_NULL))
            return false;
        out->items.items[i] = text_value(member->kind == JSON_NULL ? "" : member->text);
    }
    if (!out->items.items[REMAPPING_PLATFORM].text)
        out->items.items[REMAPPING_PLATFORM] = text_value("");
    return out->items.items[REMAPPING_PATH].text && out->items.items[REMAPPING_REPLACEMENT].text;
}

// Returns the part that is wrong, or NULL. One item alone stands for a list of it.
static const struct json_value *take_list(enum setting_type type, const struct json_value *given,
                                          struct json_value *out) {
    out->kind = JSON_ARRAY;
    bool is_list = given->kind == JSON_ARRAY;
    for (size_t i = 0; i < (is_list ? given->items.count : 1); i++) {
        const struct json_value *item = is_list ? &given->items.items[i] : given;
        if (is_text(item) && !*item->text)
            continue;
        array_push(&out->items, is_text(item) ? text_value(item->text) : (struct json_value){0});
        if (type == TYPE_TEXTS
                ? !is_text(item)
                : item->kind != JSON_OBJECT || !take_remapping(item, array_last(&out->items)))
            return item;
    }
    return NULL;
}

static const struct json_value *take_value(enum setting_type type, const struct json_value *given,
                                           struct json_value *out) {
    if (type >= TYPE_TEXTS)
        return take_list(type, given, out);
    if (!given->text || (given->kind == JSON_STRING && !is_text(given)))
        return given;
    *out = text_value(given->text);
    char *end;
    double number = strtod(out->text, &end);
    bool is_true = strcasecmp(out->text, "true") == 0;
    if (type == TYPE_TEXT)
        return given->kind == JSON_BOOL ? given : NULL;
    if (type == TYPE_SWITCH ? !is_true && strcasecmp(out->text, "false") != 0
                            : *end || end == out->text || !(number >= 0 && number <= UINT16_MAX) ||
                                  number != (uint16_t)number)
        return given;
    free(out->text);
    out->text = type == TYPE_PORT ? memory_format("%u", (unsigned)number)
                                  : memory_copy_text(is_true ? "true" : "false");
    return NULL;
}

static bool take(struct settings *settings, enum setting setting, const struct json_value *given,
                 struct error *err) {
    if (given->kind == JSON_NULL)
        return true;
    CLEANUP(json_value_free) struct json_value value = {0};
    const struct json_value *wrong = take_value(SETTINGS[setting].type, given, &value);
    if (wrong) {
        error_set(err, "line %zu: %s cannot be that", wrong->line, setting_name(setting));
        return error_add_hint(err, "give %s, and write each backslash of a path as \\\\",
                              TYPE_EXAMPLES[SETTINGS[setting].type]);
    }
    struct json_value old = settings->values[setting];
    settings->values[setting] = value;
    value = old;
    return true;
}

static bool parse_file(const char *text, struct json_value *root, struct error *err) {
    if (!json_parse(text[strspn(text, " \t\r\n")] ? text : "{}", root, err))
        return false;
    if (root->kind == JSON_OBJECT)
        return true;
    error_set(err, "line %zu: the options are not in braces", root->line);
    return error_add_hint(err, "write them like {\"BindPort\": 9811}");
}

bool settings_apply(struct settings *settings, const char *text, struct error *err) {
    CLEANUP(json_value_free) struct json_value root = {0};
    if (!parse_file(text, &root, err))
        return false;
    size_t lines[SETTING_COUNT] = {0};
    array_each (member, &root.items) {
        enum setting setting;
        struct error unknown;
        if (!setting_find(member->key, &setting, &unknown)) {
            error_add_context(&unknown, "line %zu", member->line);
            settings->warning = settings->has_warning ? settings->warning : unknown;
            settings->has_warning = true;
            continue;
        }
        if (lines[setting]) {
            error_set(err, "line %zu: %s is set on line %zu too", member->line,
                      setting_name(setting), lines[setting]);
            return error_add_hint(err, "delete one of them");
        }
        lines[setting] = member->line;
        if (!take(settings, setting, member, err))
            return false;
    }
    return true;
}

static bool apply_file(struct settings *settings, const char *path, struct error *err) {
    CLEANUP(memory_cleanup) char *text = NULL;
    bool had_warning = settings->has_warning;
    if (path &&
        (!text_file_read(path, &text, err) || (text && !settings_apply(settings, text, err))))
        return error_add_context(err, "cannot use the options in %s", path);
    if (settings->has_warning && !had_warning)
        error_add_context(&settings->warning, "%s", path);
    return true;
}

bool settings_load(struct settings *settings, struct error *err) {
    *settings = (struct settings){0};
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        CLEANUP(json_value_free) struct json_value initial = {0};
        if (!json_parse(SETTINGS[setting].initial, &initial, err) ||
            !take(settings, setting, &initial, err))
            return false;
    }
    CLEANUP(memory_cleanup) char *seed = places_seed_file(), *own = places_options_file();
    return apply_file(settings, seed, err) && apply_file(settings, own, err);
}

void settings_free(struct settings *settings) {
    for (size_t setting = 0; setting < SETTING_COUNT; setting++)
        json_value_free(&settings->values[setting]);
}

void setting_write(struct json_writer *json, const char *key, const struct settings *settings,
                   enum setting setting) {
    const struct json_value *value = &settings->values[setting];
    enum setting_type type = SETTINGS[setting].type;
    assert(value->text || type >= TYPE_TEXTS);
    if (type == TYPE_TEXT)
        json_string(json, key, value->text);
    else if (type == TYPE_SWITCH)
        json_bool(json, key, *value->text == 't');
    else if (type == TYPE_PORT)
        json_unsigned(json, key, strtoul(value->text, NULL, 10));
    if (type < TYPE_TEXTS)
        return;
    json_begin_array(json, key);
    array_each (item, &value->items) {
        if (type == TYPE_TEXTS) {
            json_string(json, NULL, item->text);
            continue;
        }
        json_begin_object(json, NULL);
        for (size_t i = 0; i < REMAPPING_MEMBERS; i++)
            json_string(json, REMAPPING_KEYS[i], item->items.items[i].text);
        json_end_object(json);
    }
    json_end_array(json);
}

void settings_write(struct json_writer *json, const struct settings *settings) {
    json_begin_object(json, NULL);
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        setting_write(json, setting_name(setting), settings, setting);
    json_end_object(json);
}

// The value as the file is to have it, or NULL. The caller frees it.
static char *spell_typed(enum setting setting, const char *typed, struct error *err) {
    CLEANUP(settings_free) struct settings scratch = {0};
    CLEANUP(json_value_free) struct json_value value = {0};
    enum setting_type type = SETTINGS[setting].type;
    if (strcmp(typed, "null") == 0)
        return memory_copy_text(typed);
    bool is_json = *typed == '"' || (type >= TYPE_TEXTS && (*typed == '[' || *typed == '{'));
    if (!is_json)
        value = text_value(typed);
    if ((is_json && !json_parse(typed, &value, err)) || !take(&scratch, setting, &value, err)) {
        error_usage(err, "%s cannot be %s", setting_name(setting), typed);
        error_add_hint(err, "give %s",
                       type == TYPE_TEXT ? "one line of text" : TYPE_EXAMPLES[type]);
        return NULL;
    }
    char *text = NULL;
    size_t size;
    struct json_writer json = {memory_checked(open_memstream(&text, &size))};
    setting_write(&json, NULL, &scratch, setting);
    fclose(json.out);
    return text;
}

static char *with_value(const char *text, const struct json_value *root, enum setting setting,
                        const char *value) {
    array_each (member, &root->items)
        if (names_have_same_letters(member->key, setting_name(setting)))
            return memory_format("%.*s%s%s", (int)member->start, text, value, text + member->end);
    const char *newline = strstr(text, "\r\n") ? "\r\n" : "\n", *rest = text + root->start + 1;
    return memory_format("%.*s%s  \"%s\": %s%s%s", (int)(rest - text), text, newline,
                         setting_name(setting), value, root->items.count ? "," : "", rest);
}

bool settings_save(enum setting setting, const char *typed, struct error *err) {
    CLEANUP(memory_cleanup) char *value = spell_typed(setting, typed, err), *old = NULL;
    if (!value)
        return false;
    CLEANUP(memory_cleanup) char *directory = places_config_directory();
    CLEANUP(memory_cleanup) char *path = places_options_file();
    CLEANUP(fd_cleanup)
    int lock = file_make_directory(directory, true) ? open(directory, O_RDONLY | O_CLOEXEC) : -1;
    if (lock < 0) {
        error_from_errno(err, "cannot make %s", directory);
        return error_add_hint(err, "set XDG_CONFIG_HOME to a directory of yours");
    }
    flock(lock, LOCK_EX);
    CLEANUP(json_value_free) struct json_value root = {0};
    bool is_read = text_file_read(path, &old, err);
    const char *text = old && old[strspn(old, " \t\r\n")] ? old : "{\n}\n";
    if (!is_read || !parse_file(text, &root, err))
        return error_add_context(err, "cannot change %s", path);
    CLEANUP(memory_cleanup) char *changed = with_value(text, &root, setting, value);
    return text_file_replace(path, changed, err);
}
