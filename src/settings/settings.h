// The saved options: built-in defaults, under a DefaultOptions.json beside the executable, under
// the user's own file.
#pragma once

#include "base/text/json_reader.h"
#include "base/text/json_writer.h"

enum setting {
    SETTING_HIDDEN_SYMBOLS,
    SETTING_HIDES_SYMBOLS,
    SETTING_OWN_CODE,
    SETTING_NOT_OWN_CODE,
    SETTING_SOURCE_DIRECTORIES,
    SETTING_SYMBOL_PATHS,
    SETTING_REMAPPINGS,
    SETTING_SYSROOT,
    SETTING_BIND_ADDRESS,
    SETTING_BIND_PORT,
    SETTING_HTTP_ADDRESS,
    SETTING_TRACE_DIRECTORY,
    SETTING_CLIENT_TOKEN,
    SETTING_COUNT,
};

// The members of a remapping, in the order that settings_value() has them.
enum { REMAPPING_PLATFORM, REMAPPING_PATH, REMAPPING_REPLACEMENT, REMAPPING_MEMBERS };

struct settings {
    struct json_value values[SETTING_COUNT];
    bool has_warning; // About a key that is not known.
    struct error warning;
};

// After a failure, the values are those of the layers below. Call settings_free() either way.
bool settings_load(struct settings *settings, struct error *err);
void settings_free(struct settings *settings);
// Lays one file's text over them.
bool settings_apply(struct settings *settings, const char *text, struct error *err);

// Checked and in one form: a list's items are strings or remappings, and the rest have a text.
static inline const struct json_value *settings_value(const struct settings *settings,
                                                      enum setting setting) {
    return &settings->values[setting];
}

const char *setting_name(enum setting setting);
bool setting_find(const char *name, enum setting *setting, struct error *err);
void setting_write(struct json_writer *json, const char *key, const struct settings *settings,
                   enum setting setting);
void settings_write(struct json_writer *json, const struct settings *settings);

// Whether a value that has the right form can also be used. It is not asked about lists.
typedef bool setting_check(enum setting setting, const char *text, struct error *err);

// Changes the user's file, and leaves the rest of its text as it was. `typed` is JSON or a plain
// text; null goes back to the default.
bool settings_save(enum setting setting, const char *typed, setting_check *check,
                   struct error *err);
