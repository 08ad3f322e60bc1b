#include "analysis/tree/branch.h"

#include "base/path.h"
#include "base/text/units.h"
#include "base/text/utf8.h"

#include <inttypes.h>
#include <string.h>

// Following a key's path is slow and most keys repeat, so the latest answers are kept.
enum { BRANCH_REMEMBERED_KEYS = 4096 };

struct branch_verdict {
    struct group_key key;
    bool is_known, holds;
};

void branch_free(struct branch *branch) {
    array_free(&branch->label_under);
    array_free(&branch->label_matches);
    array_free(&branch->place_matches);
    array_free(&branch->stack_matches);
    free(branch->verdicts);
    free(branch->sites);
}

// Steps over one character, and gives its bytes as JSON shows it.
static size_t take_character(const char **name, const char **bytes) {
    static const char replacement[] = "\xEF\xBF\xBD";
    size_t length = utf8_character_length(*name);
    *bytes = length ? *name : replacement;
    *name += length ? length : 1;
    return length ? length : strlen(replacement);
}

bool branch_name_is(const char *name, const char *given) {
    if (strcmp(name, given) == 0)
        return true;
    while (*name) {
        const char *bytes;
        size_t length = take_character(&name, &bytes);
        if (strncmp(bytes, given, length) != 0)
            return false;
        given += length;
    }
    return !*given;
}

uint32_t branch_child_id(uint32_t parent, const char *name) {
    const uint32_t prime = 0x01000193;
    uint32_t id = parent;
    while (*name) {
        const char *bytes;
        for (size_t i = 0, length = take_character(&name, &bytes); i < length; i++)
            id = (id ^ (unsigned char)bytes[i]) * prime;
    }
    return id * prime;
}

static bool is_under(struct branch *branch, size_t depth, uint32_t label) {
    array_extend(&branch->label_under, branch->under.count);
    uint32_t *known = &branch->label_under.items[depth];
    if (!*known && branch_name_is(namer_text(branch->namer, label), branch->under.items[depth]))
        *known = label;
    return *known == label;
}

static bool matches(struct branch *branch, uint32_t label) {
    array_extend(&branch->label_matches, label + (size_t)1);
    uint8_t *known = &branch->label_matches.items[label];
    if (*known == MATCH_UNKNOWN)
        *known = strcasestr(namer_text(branch->namer, label), branch->match) ? MATCH_YES : MATCH_NO;
    return *known == MATCH_YES;
}

// Whether the text is "FILE:LINE" of the step's call.
static bool is_line_of(const struct branch *branch, struct path_step step, const char *text) {
    const char *colon = strrchr(text, ':');
    uint64_t line;
    if (!step.call || !colon || !parse_count(colon + 1, &line))
        return false;
    const struct call *call = &branch->namer->names.calls.items[step.call - 1];
    if (call->line != line)
        return false;
    CLEANUP(memory_cleanup) char *file = memory_format("%.*s", (int)(colon - text), text);
    return branch_name_is(catalog_text(branch->namer->names.catalog, call->file), file);
}

static bool lies_under(struct branch *branch, struct group_key key) {
    struct path_cursor cursor = {0};
    struct path_step step = {0};
    for (size_t depth = 0; depth < branch->under.count; depth++) {
        if (depth + 1 == branch->under.count &&
            is_line_of(branch, step, branch->under.items[depth]))
            return true;
        step = path_next(branch->namer, branch->axes, key, &cursor);
        if (!step.label || !is_under(branch, depth, step.label))
            return false;
    }
    return true;
}

// Rows show "game.c:57". The directories count only for a text that names one, since most files
// share theirs.
static bool place_matches(struct branch *branch, const struct call *call) {
    array_extend(&branch->place_matches, call->location + (size_t)1);
    uint8_t *known = &branch->place_matches.items[call->location];
    if (*known == MATCH_UNKNOWN) {
        const char *path = catalog_text(branch->namer->names.catalog, call->file);
        const char *file = strpbrk(branch->match, "/\\") ? path : path_last_element(path);
        CLEANUP(memory_cleanup)
        char *place = call->line && strchr(branch->match, ':')
                          ? memory_format("%s:%" PRIu32, file, call->line)
                          : memory_copy_text(file);
        *known = strcasestr(place, branch->match) ? MATCH_YES : MATCH_NO;
    }
    return *known == MATCH_YES;
}

static bool step_matches(struct branch *branch, struct path_step step) {
    if (!step.call)
        return matches(branch, step.label);
    const struct call *call = &branch->namer->names.calls.items[step.call - 1];
    return matches(branch, call->name) || place_matches(branch, call) ||
           (call->via && matches(branch, call->via));
}

static bool is_asset(const struct catalog *catalog, const struct scope *scope) {
    return strcmp(catalog_text(catalog, scope->kind), "asset") == 0;
}

static bool is_matching_asset(const struct catalog *catalog, const struct scope *scope,
                              const char *match) {
    return is_asset(catalog, scope) && strcasestr(catalog_text(catalog, scope->text), match);
}

unsigned branch_keys_to_search(const struct catalog *catalog, const char *match) {
    for (size_t id = 1; match && id < catalog->scopes.count; id++)
        if (is_matching_asset(catalog, &catalog->scopes.items[id], match))
            return KEY_SCOPE;
    return 0;
}

// Of the innermost asset, which is the one that trees show.
static bool asset_matches(const struct branch *branch, struct scope_id id) {
    const struct catalog *catalog = branch->namer->names.catalog;
    for (; id_is_set(id); id = catalog_scope(catalog, id)->parent)
        if (is_asset(catalog, catalog_scope(catalog, id)))
            return is_matching_asset(catalog, catalog_scope(catalog, id), branch->match);
    return false;
}

static bool frame_matches(struct branch *branch, struct frame_id frame) {
    struct call_slice calls = frame_names_calls(&branch->namer->names, frame);
    array_each (call, &calls)
        if (matches(branch, call->name) || place_matches(branch, call))
            return true;
    return false;
}

// Stacks share their outer parts, so the answer is kept for each part on the way.
static bool stack_matches(struct branch *branch, struct stack_id stack) {
    const struct catalog *catalog = branch->namer->names.catalog;
    array_extend(&branch->stack_matches, stack.value + (size_t)1);
    uint8_t *known = branch->stack_matches.items;
    known[0] = MATCH_NO;
    struct stack_id end = stack;
    while (known[end.value] == MATCH_UNKNOWN) {
        if (frame_matches(branch, catalog_stack(catalog, end)->frame))
            known[end.value] = MATCH_YES;
        else
            end = catalog_stack(catalog, end)->parent;
    }
    for (; !id_equal(stack, end); stack = catalog_stack(catalog, stack)->parent)
        known[stack.value] = known[end.value];
    return known[end.value] == MATCH_YES;
}

static bool path_matches(struct branch *branch, struct group_key key) {
    for (struct path_cursor cursor = {0}; cursor.axis < branch->axes->count;) {
        struct path_step step = path_next_before_stack(branch->namer, branch->axes, key, &cursor);
        if (step.label && step_matches(branch, step))
            return true;
        if (step.label || cursor.axis == branch->axes->count)
            continue;
        if (stack_matches(branch, namer_stack_of(branch->namer, key.site)))
            return true;
        cursor = (struct path_cursor){.axis = cursor.axis + 1};
    }
    return asset_matches(branch, key.scope);
}

static bool follows_path(struct branch *branch, struct group_key key) {
    return lies_under(branch, key) && (!branch->match || path_matches(branch, key));
}

bool branch_holds(struct branch *branch, struct group_key key) {
    if (!branch->verdicts)
        branch->verdicts = memory_zeroed(BRANCH_REMEMBERED_KEYS, sizeof *branch->verdicts);
    struct branch_verdict *verdict =
        &branch->verdicts[hash_u64(group_key_hash(key)) % BRANCH_REMEMBERED_KEYS];
    if (!verdict->is_known || memcmp(&verdict->key, &key, sizeof key) != 0)
        *verdict = (struct branch_verdict){
            .key = key, .is_known = true, .holds = follows_path(branch, key)};
    return verdict->holds;
}

static bool holds_key(void *branch, struct group_key key) {
    return branch_holds(branch, key);
}

void branch_narrow(struct branch *branch, struct selection *selection) {
    if (!branch->under.count && !branch->match)
        return;
    if (axes_keys(branch->axes) != KEY_SITE) {
        selection->key_test = (struct key_test){
            .holds = holds_key, .context = branch, .keys = axes_keys(branch->axes)};
        return;
    }
    // As a list of sites, the index can answer, and all cores can test.
    const struct catalog *catalog = branch->namer->names.catalog;
    branch->sites = memory_zeroed(catalog->sites.count, sizeof(bool));
    for_each_id (struct site_id, site, &catalog->sites)
        branch->sites[site.value] = (!selection->sites || selection->sites[site.value]) &&
                                    follows_path(branch, (struct group_key){.site = site});
    selection->sites = branch->sites;
}
