#include "settings/settings.h"

#include "base/os/file.h"
#include "base/os/file_system.h"
#include "base/os/os.h"
#include "base/text/suggest.h"
#include "base/text/text_file.h"
#include "settings/places.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

enum setting_type { TYPE_TEXT, TYPE_SWITCH, TYPE_PORT, TYPE_TEXTS, TYPE_REMAPPINGS };

static bool is_list(enum setting_type type) {
    return type == TYPE_TEXTS || type == TYPE_REMAPPINGS;
}

// The legacy MemTrace's keys keep its spelling.
static const struct {
    const char *name;
    enum setting_type type;
    const char *initial;
} SETTINGS[SETTING_COUNT] = {
    [SETTING_HIDDEN_SYMBOLS] = {.name = "SuppressedSymbols", .type = TYPE_TEXTS, .initial = "[]"},
    [SETTING_HIDES_SYMBOLS] = {.name = "EnableSuppression", .type = TYPE_SWITCH, .initial = "true"},
    [SETTING_OWN_CODE] = {.name = "OwnCode", .type = TYPE_TEXTS, .initial = "[]"},
    [SETTING_NOT_OWN_CODE] = {.name = "NotOwnCode", .type = TYPE_TEXTS, .initial = "[]"},
    [SETTING_SOURCE_DIRECTORIES] = {.name = "SourceDirectories",
                                    .type = TYPE_TEXTS,
                                    .initial = "[]"},
    [SETTING_SYMBOL_PATHS] = {.name = "SymbolPaths", .type = TYPE_TEXTS, .initial = "[]"},
    [SETTING_REMAPPINGS] = {.name = "ModulePathRemappings",
                            .type = TYPE_REMAPPINGS,
                            .initial = "[]"},
    [SETTING_SYSROOT] = {.name = "Sysroot", .type = TYPE_TEXT, .initial = "\"\""},
    [SETTING_BIND_ADDRESS] = {.name = "BindAddress", .type = TYPE_TEXT, .initial = "\"127.0.0.1\""},
    [SETTING_BIND_PORT] = {.name = "BindPort", .type = TYPE_PORT, .initial = "9811"},
    [SETTING_HTTP_ADDRESS] = {.name = "HttpAddress", .type = TYPE_TEXT, .initial = "\"\""},
    [SETTING_TRACE_DIRECTORY] = {.name = "TraceDirectory", .type = TYPE_TEXT, .initial = "\"\""},
    [SETTING_CLIENT_TOKEN] = {.name = "ClientToken", .type = TYPE_TEXT, .initial = "\"\""},
};

static const char *const REMAPPING_KEYS[] = {[REMAPPING_PLATFORM] = "Platform",
                                             [REMAPPING_PATH] = "Path",
                                             [REMAPPING_REPLACEMENT] = "ReplacementPath"};

static const char *const TYPE_EXAMPLES[] = {
    [TYPE_TEXT] = "a text in quotes",
    [TYPE_SWITCH] = "true or false",
    [TYPE_PORT] = "a port from 0 to 65535",
    [TYPE_TEXTS] = "a list such as [\"a\", \"b\"], with each backslash doubled",
    [TYPE_REMAPPINGS] = ("a list such as [{\"Platform\": \"Linux\", \"Path\": \"/build\", "
                         "\"ReplacementPath\": \"/mnt/build\"}]")};

const char *setting_name(enum setting setting) {
    return SETTINGS[setting].name;
}

bool setting_find(const char *name, enum setting *setting, struct error *err) {
    struct suggestions suggestions = {.wanted = name};
    for (enum setting known = 0; known < SETTING_COUNT; known++) {
        if (names_have_same_letters(name, SETTINGS[known].name)) {
            *setting = known;
            return true;
        }
        suggestions_consider(&suggestions, SETTINGS[known].name);
    }
    error_usage(err, "there is no option called \"%s\"", name);
    return error_add_hint(err, "%s`memtrace options` lists them", suggestions_text(&suggestions));
}

static struct json_value text_value(const char *text) {
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length && isblank((unsigned char)text[length - 1]))
        length--;
    return (struct json_value){.kind = JSON_STRING,
                               .text = memory_format("%.*s", (int)length, text)};
}

// "C:\temp" is valid JSON with a tab in it, and never what was meant.
static bool is_text(const struct json_value *value) {
    return value->kind == JSON_STRING && !strpbrk(value->text, "\b\f\n\r\t");
}

// Each take_ function checks a value as it was given, and puts it in the one form that
// settings_value() promises.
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
    bool is_array = given->kind == JSON_ARRAY;
    for (size_t i = 0; i < (is_array ? given->items.count : 1); i++) {
        const struct json_value *item = is_array ? &given->items.items[i] : given;
        if (is_text(item) && !*item->text)
            continue;
        if (type == TYPE_TEXTS) {
            if (!is_text(item))
                return item;
            array_push(&out->items, text_value(item->text));
        } else {
            array_push(&out->items, (struct json_value){0});
            if (item->kind != JSON_OBJECT || !take_remapping(item, array_last(&out->items)))
                return item;
        }
    }
    return NULL;
}

static bool take_switch(const char *text, struct json_value *out) {
    bool is_true = strcasecmp(text, "true") == 0;
    if (!is_true && strcasecmp(text, "false") != 0)
        return false;
    *out = text_value(is_true ? "true" : "false");
    return true;
}

static bool take_port(const char *text, struct json_value *out) {
    char *end;
    double number = strtod(text, &end);
    bool is_in_range = number >= 0 && number <= UINT16_MAX;
    if (end == text || *end || !is_in_range || number != (uint16_t)number)
        return false;
    *out = (struct json_value){.kind = JSON_STRING, .text = memory_format("%u", (unsigned)number)};
    return true;
}

// Returns the part that is wrong, or NULL. A port or a switch may be in quotes.
static const struct json_value *take_value(enum setting_type type, const struct json_value *given,
                                           struct json_value *out) {
    if (is_list(type))
        return take_list(type, given, out);
    if (!given->text || (given->kind == JSON_STRING && !is_text(given)))
        return given;
    if (type == TYPE_TEXT) {
        *out = text_value(given->text);
        return given->kind == JSON_BOOL ? given : NULL;
    }
    CLEANUP(json_value_free) struct json_value trimmed = text_value(given->text);
    bool is_taken =
        type == TYPE_SWITCH ? take_switch(trimmed.text, out) : take_port(trimmed.text, out);
    return is_taken ? NULL : given;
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
    json_value_free(&settings->values[setting]);
    settings->values[setting] = value;
    value = (struct json_value){0};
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
        enum setting setting = SETTING_COUNT;
        struct error unknown;
        if (!setting_find(member->key, &setting, &unknown)) {
            error_add_context(&unknown, "line %zu", member->line);
            if (!settings->has_warning)
                settings->warning = unknown;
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

static void write_remapping(struct json_writer *json, const struct json_value *remapping) {
    json_begin_object(json, NULL);
    for (size_t i = 0; i < REMAPPING_MEMBERS; i++)
        json_string(json, REMAPPING_KEYS[i], remapping->items.items[i].text);
    json_end_object(json);
}

void setting_write(struct json_writer *json, const char *key, const struct settings *settings,
                   enum setting setting) {
    const struct json_value *value = &settings->values[setting];
    enum setting_type type = SETTINGS[setting].type;
    assert(value->text || is_list(type));
    if (type == TYPE_TEXT) {
        json_string(json, key, value->text);
    } else if (type == TYPE_SWITCH) {
        json_bool(json, key, strcmp(value->text, "true") == 0);
    } else if (type == TYPE_PORT) {
        json_unsigned(json, key, strtoul(value->text, NULL, 10));
    } else {
        json_begin_array(json, key);
        array_each (item, &value->items) {
            if (type == TYPE_TEXTS)
                json_string(json, NULL, item->text);
            else
                write_remapping(json, item);
        }
        json_end_array(json);
    }
}

void settings_write(struct json_writer *json, const struct settings *settings) {
    json_begin_object(json, NULL);
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        setting_write(json, setting_name(setting), settings, setting);
    json_end_object(json);
}

// The value as the file is to have it, or NULL. The caller frees it.
static char *typed_to_json(enum setting setting, const char *typed, setting_check *check,
                           struct error *err) {
    CLEANUP(settings_free) struct settings scratch = {0};
    CLEANUP(json_value_free) struct json_value value = {0};
    enum setting_type type = SETTINGS[setting].type;
    if (strcmp(typed, "null") == 0)
        return memory_copy_text(typed);
    bool is_json = *typed == '"' || (is_list(type) && (*typed == '[' || *typed == '{'));
    if (!is_json)
        value = text_value(typed);
    if ((is_json && !json_parse(typed, &value, err)) || !take(&scratch, setting, &value, err)) {
        error_usage(err, "%s cannot be %s", setting_name(setting), typed);
        error_add_hint(err, "give %s",
                       type == TYPE_TEXT ? "one line of text" : TYPE_EXAMPLES[type]);
        return NULL;
    }
    if (!is_list(type) && !check(setting, scratch.values[setting].text, err))
        return NULL;
    struct text_stream stream;
    struct json_writer json = {.out = text_stream_open(&stream)};
    setting_write(&json, NULL, &scratch, setting);
    return text_stream_close(&stream);
}

// The file's text with this one value replaced, or added as its first member.
static char *with_value(const char *text, const struct json_value *root, enum setting setting,
                        const char *value) {
    array_each (member, &root->items)
        if (names_have_same_letters(member->key, setting_name(setting)))
            return memory_format("%.*s%s%s", (int)member->start, text, value, text + member->end);
    const char *newline = strstr(text, "\r\n") ? "\r\n" : "\n";
    const char *rest = text + root->start + 1;
    return memory_format("%.*s%s  \"%s\": %s%s%s", (int)(rest - text), text, newline,
                         setting_name(setting), value, root->items.count ? "," : "", rest);
}

bool settings_save(enum setting setting, const char *typed, setting_check *check,
                   struct error *err) {
    CLEANUP(memory_cleanup) char *value = typed_to_json(setting, typed, check, err), *old = NULL;
    if (!value)
        return false;
    CLEANUP(memory_cleanup) char *directory = places_config_directory();
    CLEANUP(memory_cleanup) char *path = places_options_file();
    CLEANUP(fd_cleanup)
    int lock = file_make_directory(directory, true) ? file_lock_directory(directory) : -1;
    if (lock < 0) {
        error_from_errno(err, "cannot make %s", directory);
        return error_add_hint(err, "set XDG_CONFIG_HOME to a directory of yours");
    }
    CLEANUP(json_value_free) struct json_value root = {0};
    bool is_read = text_file_read(path, &old, err);
    const char *text = old && old[strspn(old, " \t\r\n")] ? old : "{\n}\n";
    if (!is_read || !parse_file(text, &root, err))
        return error_add_context(err, "cannot change %s", path);
    CLEANUP(memory_cleanup) char *changed = with_value(text, &root, setting, value);
    return file_replace(path, changed, err);
}
