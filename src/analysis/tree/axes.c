#include "analysis/tree/axes.h"

#include "analysis/tree/tally.h"
#include "base/text/suggest.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    unsigned key;
    const char *scope_kind;
} AXES[] = {
    [AXIS_HEAP] = {"heap", KEY_SITE, ""},
    [AXIS_STACK] = {"stack", KEY_SITE, ""},
    [AXIS_CALLERS] = {"callers", KEY_SITE, ""},
    [AXIS_FUNCTION] = {"function", KEY_SITE, ""},
    [AXIS_FILE] = {"file", KEY_SITE, ""},
    [AXIS_MODULE] = {"module", KEY_SITE, ""},
    [AXIS_THREAD] = {"thread", KEY_THREAD, ""},
    [AXIS_SIZE] = {"size", KEY_SIZE, ""},
    [AXIS_LIFETIME] = {"lifetime", KEY_LIFETIME, ""},
    [AXIS_ASSET_TYPE] = {"asset-type", KEY_SCOPE, "asset"},
    [AXIS_ASSET_PATH] = {"asset-path", KEY_SCOPE, "asset"},
    [AXIS_COMPONENT] = {"component", KEY_SCOPE, "component"},
    [AXIS_SCOPE] = {"scope:KIND", KEY_SCOPE, ""},
};

static bool set_axis(struct axis *axis, enum axis_kind kind, const char *scope_kind) {
    axis->kind = kind;
    return memccpy(axis->scope_kind, scope_kind, '\0', sizeof axis->scope_kind) != NULL;
}

static bool parse_axis(const char *name, struct axis *axis, struct error *err) {
    static const char scope_prefix[] = "scope:";
    const char *scope_kind = name + strnlen(name, strlen(scope_prefix));
    if (strncasecmp(name, scope_prefix, strlen(scope_prefix)) == 0 && *scope_kind)
        return set_axis(axis, AXIS_SCOPE, scope_kind) ||
               error_usage(err, "a kind of scope has at most %d bytes", MAX_SCOPE_KIND_BYTES);

    struct suggestions suggestions = {.wanted = name};
    for (enum axis_kind kind = 0; kind < COUNT_OF(AXES); kind++) {
        if (strcasecmp(name, AXES[kind].name) == 0)
            return set_axis(axis, kind, AXES[kind].scope_kind);
        suggestions_consider(&suggestions, AXES[kind].name);
    }
    error_usage(err, "there is no axis called \"%s\"", name);
    return error_add_hint(
        err,
        "%sthe axes are heap, stack, callers, function, file, module, thread, size, "
        "lifetime, asset-type, asset-path, component and scope:KIND",
        suggestions_text(&suggestions));
}

bool axes_parse(const char *text, struct axes *axes, struct error *err) {
    CLEANUP(memory_cleanup) char *copy = memory_copy_text(text);
    axes->count = 0;
    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        name += strspn(name, " \t");
        for (char *end = name + strlen(name); end > name && isspace((unsigned char)end[-1]);)
            *--end = '\0';
        if (!*name && axes->count)
            continue;
        if (axes->count == MAX_AXES)
            return error_usage(err, "a tree has at most %d axes", MAX_AXES);
        if (!parse_axis(name, &axes->items[axes->count++], err))
            return false;
    }
    return true;
}

bool axes_of_perspective(const char *name, struct axes *axes, struct error *err) {
    static const struct {
        const char *name, *axes;
    } perspectives[] = {
        {"Heap/Stack", "heap,stack"},
        {"Heap/Stack (Reverse)", "heap,callers"},
        {"Heap/Asset Type/Asset Path", "heap,asset-type,asset-path,stack"},
        {"Asset Type/Heap", "asset-type,heap"},
        {"Heap/Component Type/Stack", "heap,component,stack"},
    };
    struct suggestions suggestions = {.wanted = name};
    for (size_t i = 0; i < COUNT_OF(perspectives); i++) {
        if (names_have_same_letters(name, perspectives[i].name))
            return axes_parse(perspectives[i].axes, axes, err);
        suggestions_consider(&suggestions, perspectives[i].name);
    }
    error_usage(err, "there is no perspective called \"%s\"", name);
    return error_add_hint(
        err,
        "%sthey are Heap/Stack, Heap/Stack (Reverse), Heap/Asset Type/Asset Path, "
        "Asset Type/Heap and Heap/Component Type/Stack",
        suggestions_text(&suggestions));
}

unsigned axes_keys(const struct axes *axes) {
    unsigned keys = 0;
    for (size_t i = 0; i < axes->count; i++)
        keys |= AXES[axes->items[i].kind].key;
    return keys;
}
