#include "record/hook_list.h"

#include "base/text/suggest.h"
#include "base/text/text_file.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

static const char USAGE[] = "write HEAP:FUNCTION(ARGUMENTS), as in 'pool:pool_alloc(pool, size)'";

// The caller frees it.
static char *copy_trimmed(const char *start, const char *end) {
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    return memory_format("%.*s", (int)(end - start), start);
}

static void hook_free(struct hook *hook) {
    free(hook->heap);
    free(hook->function);
    free(hook->module);
}

static bool refuse(const char *reason, const char *remedy, struct error *err) {
    error_usage(err, "%s", reason);
    error_add_hint(err, "%s", remedy);
    return false;
}

static bool read_argument(struct hook_arguments *arguments, const char *word, size_t number,
                          struct error *err) {
    if (strcmp(word, "_") == 0)
        return true;
    const struct {
        const char *word;
        uint8_t *place;
    } roles[] = {{.word = "size", .place = &arguments->size},
                 {.word = "count", .place = &arguments->count},
                 {.word = "align", .place = &arguments->alignment},
                 {.word = "ptr", .place = &arguments->block},
                 {.word = "pool", .place = &arguments->pool}};
    struct suggestions near = {.wanted = word};
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        suggestions_consider(&near, roles[i].word);
        if (strcmp(word, roles[i].word) != 0)
            continue;
        if (*roles[i].place) {
            error_usage(err, "it has %s twice", word);
            return error_add_hint(err, "write _ for an argument that does not matter");
        }
        if (number > PATCH_MOST_ARGUMENTS)
            return refuse("only a function's first six arguments can be read",
                          "count integers and pointers alone, or hook a function that it calls",
                          err);
        *roles[i].place = (uint8_t)number;
        return true;
    }
    error_usage(err, "\"%.100s\" is no kind of argument", word);
    return error_add_hint(err, "%sthey are size, count, align, ptr, pool and _",
                          suggestions_text(&near));
}

static bool read_arguments(struct hook_arguments *arguments, const char *start, const char *end,
                           struct error *err) {
    for (size_t number = 1; start + strspn(start, " \t") < end; number++) {
        const char *comma = memchr(start, ',', (size_t)(end - start));
        CLEANUP(memory_cleanup) char *word = copy_trimmed(start, comma ? comma : end);
        if (!read_argument(arguments, word, number, err))
            return false;
        start = comma ? comma + 1 : end;
    }
    if (!arguments->size && (arguments->count || arguments->alignment))
        return refuse("count and align go with size", "say which argument is the size", err);
    return arguments->size || arguments->block || arguments->pool ||
           refuse("its arguments do not say what it does",
                  "with size it allocates, with ptr it frees, with both it reallocates, and with "
                  "pool alone it releases that pool's blocks",
                  err);
}

static bool read_offset(struct hook *hook, struct error *err) {
    const char *plus = strrchr(hook->function, '+');
    if (!plus)
        return true;
    char *end = NULL;
    errno = 0;
    if (strncasecmp(plus, "+0x", strlen("+0x")) == 0)
        hook->offset = strtoull(plus + 1, &end, 16);
    if (plus == hook->function || !end || *end || errno)
        return refuse("a function's place is written MODULE+0xOFFSET",
                      "give the file's name and the address that `nm` shows, as in app+0x1a40",
                      err);
    hook->module = copy_trimmed(hook->function, plus);
    return true;
}

static bool read_hook(struct hook *hook, const char *text, struct error *err) {
    const char *colon = strchr(text, ':'), *open = strrchr(text, '('), *close = strrchr(text, ')');
    if (!colon || colon[1] == ':' || (open && open < colon))
        return refuse("it names no heap", USAGE, err);
    if (!open || !close || close < open || close[1 + strspn(close + 1, " \t")])
        return refuse("it does not end with its arguments in brackets", USAGE, err);
    hook->heap = copy_trimmed(text, colon);
    hook->function = copy_trimmed(colon + 1, open);
    if (!*hook->heap || !*hook->function)
        return refuse(*hook->heap ? "it names no function" : "it names no heap", USAGE, err);
    if (strlen(hook->heap) >= PATCH_NAME_BYTES) {
        error_usage(err, "its heap's name is longer than %d bytes", PATCH_NAME_BYTES - 1);
        return error_add_hint(err, "shorten it");
    }
    if (!read_offset(hook, err) || !read_arguments(&hook->arguments, open + 1, close, err))
        return false;
    return strcmp(hook->heap, HOOK_MALLOC_HEAP) != 0 || !hook->arguments.pool ||
           refuse("the heap called malloc has no pools", "give the heap another name", err);
}

static bool check_beside_others(const hook_list *hooks, const struct hook *hook,
                                struct error *err) {
    // The built-in hooks take some heaps of a module too.
    enum { MOST_HEAPS = PATCH_MOST_HEAPS / 2 };
    size_t other_heaps = 0;
    array_each (other, hooks) {
        if (strcmp(other->function, hook->function) == 0)
            return refuse("that function is hooked already", "leave out one of the two", err);
        const struct hook *first = hooks->items;
        while (strcmp(first->heap, other->heap) != 0)
            first++;
        other_heaps += first == other && strcmp(other->heap, hook->heap) != 0;
    }
    if (hooks->count < HOOKS_MOST && other_heaps < MOST_HEAPS)
        return true;
    error_usage(err, "a recording takes at most %d hooks and %d heaps", HOOKS_MOST, MOST_HEAPS);
    return error_add_hint(err, "hook the functions that the others call");
}

bool hook_list_add(hook_list *hooks, const char *text, struct error *err) {
    struct hook hook = {0};
    if (read_hook(&hook, text, err) && check_beside_others(hooks, &hook, err)) {
        array_push(hooks, hook);
        return true;
    }
    hook_free(&hook);
    return error_add_context(err, "cannot use the hook '%.200s'", text);
}

bool hook_list_add_lines(hook_list *hooks, const char *text, const char *path, struct error *err) {
    for (size_t number = 1; *text; number++) {
        CLEANUP(memory_cleanup) char *line = copy_trimmed(text, text + strcspn(text, "#\r\n"));
        if (*line && !hook_list_add(hooks, line, err))
            return error_add_context(err, "%s, line %zu", path, number);
        text += strcspn(text, "\r\n");
        text += *text == '\r';
        text += *text == '\n';
    }
    return true;
}

bool hook_list_add_file(hook_list *hooks, const char *path, struct error *err) {
    CLEANUP(memory_cleanup) char *text = NULL;
    if (!text_file_read(path, &text, err))
        return false;
    size_t count_before = hooks->count;
    if (text && !hook_list_add_lines(hooks, text, path, err))
        return false;
    if (hooks->count > count_before)
        return true;
    error_usage(err, text ? "%s has no hooks in it" : "there is no file of hooks at %s", path);
    return error_add_hint(err, "--hook-file takes a file with one HEAP:FUNCTION(ARGUMENTS) a line");
}

void hook_list_free(hook_list *hooks) {
    array_each (hook, hooks)
        hook_free(hook);
    array_free(hooks);
}
