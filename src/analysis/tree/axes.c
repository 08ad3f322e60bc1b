#include "analysis/tree/axes.h"

#include "base/os/os.h"
#include "base/text/suggest.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

const struct axis_definition AXIS_TABLE[AXIS_COUNT] = {
    [AXIS_HEAP] = {.name = "heap", .key = KEY_SITE, .step = axis_step_heap},
    [AXIS_STACK] = {.name = "stack",
                    .key = KEY_SITE,
                    .step = axis_step_stack,
                    .has_many_steps = true},
    [AXIS_CALLERS] = {.name = "callers",
                      .key = KEY_SITE,
                      .step = axis_step_callers,
                      .has_many_steps = true},
    [AXIS_FUNCTION] = {.name = "function", .key = KEY_SITE, .step = axis_step_function},
    [AXIS_LINE] = {.name = "line",
                   .key = KEY_SITE,
                   .step = axis_step_line,
                   .shows_file = true,
                   .shows_line = true},
    [AXIS_OWN_CALLERS] = {.name = "own-callers",
                          .key = KEY_SITE,
                          .step = axis_step_own_callers,
                          .has_many_steps = true,
                          .shows_file = true,
                          .shows_line = true},
    [AXIS_FILE] = {.name = "file", .key = KEY_SITE, .step = axis_step_file, .shows_file = true},
    [AXIS_MODULE] = {.name = "module",
                     .key = KEY_SITE,
                     .step = axis_step_module,
                     .shows_module = true},
    [AXIS_TYPE] = {.name = "type", .key = KEY_TYPE, .step = axis_step_type},
    [AXIS_THREAD] = {.name = "thread", .key = KEY_THREAD, .step = axis_step_thread},
    [AXIS_SIZE] = {.name = "size", .key = KEY_SIZE, .step = axis_step_size},
    [AXIS_LIFETIME] = {.name = "lifetime", .key = KEY_LIFETIME, .step = axis_step_lifetime},
    [AXIS_ASSET_TYPE] = {.name = "asset-type",
                         .key = KEY_SCOPE,
                         .step = axis_step_asset_type,
                         .scope_kind = "asset"},
    [AXIS_ASSET_PATH] = {.name = "asset-path",
                         .key = KEY_SCOPE,
                         .step = axis_step_asset_path,
                         .has_many_steps = true,
                         .scope_kind = "asset"},
    [AXIS_COMPONENT] = {.name = "component",
                        .key = KEY_SCOPE,
                        .step = axis_step_scope,
                        .has_many_steps = true,
                        .scope_kind = "component"},
    [AXIS_SCOPE] = {.name = "scope:KIND",
                    .key = KEY_SCOPE,
                    .step = axis_step_scope,
                    .has_many_steps = true},
};

// "heap, stack, ... and scope:KIND". The caller frees it.
static char *list_axes(void) {
    struct text_stream list;
    FILE *out = text_stream_open(&list);
    for (enum axis_kind kind = 0; kind + 1 < AXIS_COUNT; kind++)
        fprintf(out, "%s%s", kind ? ", " : "", AXIS_TABLE[kind].name);
    fprintf(out, " and %s", AXIS_TABLE[AXIS_COUNT - 1].name);
    return text_stream_close(&list);
}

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
    for (enum axis_kind kind = 0; kind < AXIS_COUNT; kind++) {
        const struct axis_definition *known = &AXIS_TABLE[kind];
        if (strcasecmp(name, known->name) == 0)
            return set_axis(axis, kind, known->scope_kind ? known->scope_kind : "");
        suggestions_consider(&suggestions, known->name);
    }
    error_usage(err, "there is no axis called \"%s\"", name);
    CLEANUP(memory_cleanup) char *axes = list_axes();
    return error_add_hint(err, "%sthe axes are %s", suggestions_text(&suggestions), axes);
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
        {.name = "Heap/Stack", .axes = "heap,stack"},
        {.name = "Heap/Stack (Reverse)", .axes = "heap,callers"},
        {.name = "Heap/Asset Type/Asset Path", .axes = "heap,asset-type,asset-path,stack"},
        {.name = "Asset Type/Heap", .axes = "asset-type,heap"},
        {.name = "Heap/Component Type/Stack", .axes = "heap,component,stack"},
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
    unsigned keys = axes->searched_keys;
    for (size_t i = 0; i < axes->count; i++)
        keys |= AXIS_TABLE[axes->items[i].kind].key;
    return keys;
}
