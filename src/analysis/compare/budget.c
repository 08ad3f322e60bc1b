#include "analysis/compare/budget.h"

#include "base/text/suggest.h"
#include "base/text/text_file.h"

#include <string.h>
#include <strings.h>

// The limits come first, numbered as their kinds.
enum key {
    KEY_NAME = RULE_COMPLETE,
    KEY_HEAP_FILTER,
    KEY_THREAD_FILTER,
    KEY_SCOPE_FILTER,
    KEY_IN,
    KEY_MIN_SIZE,
    KEY_MAX_SIZE,
    KEY_ALLOCATED,
    KEY_FREED,
    KEY_EACH,
    KEY_FROM,
    KEY_TO,
    KEY_AT,
    KEY_MEASURE,
    KEY_MAY_MATCH_NOTHING,
    KEY_COUNT,
};

static const char *key_name(size_t key) {
    static const char *const names[KEY_COUNT] = {[KEY_NAME] = "name",
                                                 [KEY_HEAP_FILTER] = "heap",
                                                 [KEY_THREAD_FILTER] = "thread",
                                                 [KEY_SCOPE_FILTER] = "scope",
                                                 [KEY_IN] = "in",
                                                 [KEY_MIN_SIZE] = "min-size",
                                                 [KEY_MAX_SIZE] = "max-size",
                                                 [KEY_ALLOCATED] = "allocated",
                                                 [KEY_FREED] = "freed",
                                                 [KEY_EACH] = "each",
                                                 [KEY_FROM] = "from",
                                                 [KEY_TO] = "to",
                                                 [KEY_AT] = "at",
                                                 [KEY_MEASURE] = "measure",
                                                 [KEY_MAY_MATCH_NOTHING] = "may-match-nothing"};
    return key < KEY_NAME ? rule_kind_name((enum rule_kind)key) : names[key];
}

// One object of the file, by key. An absent member is NULL.
struct entry {
    const struct json_value *object, *members[KEY_COUNT];
};

void budget_free(struct budget *budget) {
    array_free(&budget->rules);
    json_value_free(&budget->root);
    array_each (list, &budget->lists)
        array_free(list);
    array_free(&budget->lists);
    strings_free(&budget->names);
}

// Says where the error that is already set lies. A bad file is no wrong usage.
static bool at_line(const struct json_value *value, struct error *err) {
    err->kind = ERROR_FAILURE;
    return error_add_context(err, "line %zu", value->line);
}

static bool refuse(const struct json_value *value, const char *cause, const char *remedy,
                   struct error *err) {
    if (value->key)
        error_set(err, "\"%s\" %s", value->key, cause);
    else
        error_set(err, "%s", cause);
    error_add_hint(err, "%s", remedy);
    return at_line(value, err);
}

static bool is_single(const struct json_value *value) {
    return value->kind != JSON_ARRAY && value->kind != JSON_OBJECT && value->kind != JSON_NULL;
}

// KEY_COUNT if there is none.
static size_t find_key(const char *name, struct suggestions *suggestions) {
    if (names_have_same_letters(name, "function"))
        return KEY_IN;
    for (size_t key = 0; key < KEY_COUNT; key++) {
        if (names_have_same_letters(name, key_name(key)))
            return key;
        suggestions_consider(suggestions, key_name(key));
    }
    return KEY_COUNT;
}

static bool sort_member(struct entry *entry, const struct json_value *member, struct error *err) {
    struct suggestions suggestions = {.wanted = member->key};
    size_t key = find_key(member->key, &suggestions);
    if (key == KEY_COUNT) {
        error_set(err, "a rule has no key called \"%s\"", member->key);
        error_add_hint(err, "%s`memtrace check --help` lists the keys",
                       suggestions_text(&suggestions));
        return at_line(member, err);
    }
    if (entry->members[key])
        return refuse(member, "is given twice in one rule",
                      "give it once; heap, thread, scope and in take a list", err);
    bool is_list = key >= KEY_HEAP_FILTER && key <= KEY_IN && member->kind == JSON_ARRAY;
    bool is_valid = is_list ? member->items.count != 0 : is_single(member);
    array_each (item, &member->items)
        is_valid &= is_single(item);
    entry->members[key] = member;
    return is_valid ||
           refuse(member, "needs a text or a number", "give it one, or leave it out", err);
}

static const char *text_of(const struct entry *entry, enum key key) {
    return entry->members[key] ? entry->members[key]->text : NULL;
}

static text_array list_of(struct budget *budget, const struct json_value *value) {
    text_array list = {0};
    if (!value)
        return list;
    if (is_single(value))
        array_push(&list, value->text);
    array_each (item, &value->items)
        array_push(&list, item->text);
    array_push(&budget->lists, list);
    return list;
}

static bool read_filters(struct budget *budget, const struct entry *entry,
                         struct filter_texts *filters, struct error *err) {
    const struct json_value *const *members = entry->members;
    *filters = (struct filter_texts){.heaps = list_of(budget, members[KEY_HEAP_FILTER]),
                                     .threads = list_of(budget, members[KEY_THREAD_FILTER]),
                                     .scopes = list_of(budget, members[KEY_SCOPE_FILTER]),
                                     .functions = list_of(budget, members[KEY_IN]),
                                     .min_size = text_of(entry, KEY_MIN_SIZE),
                                     .max_size = text_of(entry, KEY_MAX_SIZE),
                                     .allocated = text_of(entry, KEY_ALLOCATED),
                                     .freed = text_of(entry, KEY_FREED)};
    array_each (scope, &filters->scopes)
        if (members[KEY_SCOPE_FILTER] && !strchr(*scope, '='))
            return refuse(members[KEY_SCOPE_FILTER], "lacks a kind",
                          "write KIND=TEXT, such as asset=textures/*", err);
    uint64_t bytes;
    for (enum key key = KEY_MIN_SIZE; key <= KEY_MAX_SIZE; key++)
        if (members[key] && !filters_parse_size(members[key]->text, &bytes, err))
            return at_line(members[key], err);
    for (enum key key = KEY_ALLOCATED; key <= KEY_FREED; key++)
        if (members[key] && !strstr(members[key]->text, ".."))
            return refuse(members[key], "is not a range of time",
                          "write A..B, A.. or ..B; the limit on bytes made is \"max-allocated\"",
                          err);
    return true;
}

static bool read_choices(const struct entry *entry, struct rule *rule, struct error *err) {
    const struct json_value *each = entry->members[KEY_EACH],
                            *measure = entry->members[KEY_MEASURE],
                            *may = entry->members[KEY_MAY_MATCH_NOTHING];
    rule->is_per_frame = each != NULL;
    if (each && !names_have_same_letters(each->text, "frame"))
        return refuse(each, "takes only \"frame\"", "for marks, give \"from\" and \"to\"", err);
    rule->may_match_nothing = may && strcasecmp(may->text, "true") == 0;
    if (may && !rule->may_match_nothing && strcasecmp(may->text, "false") != 0)
        return refuse(may, "is neither true nor false", "write one of those", err);
    if (measure && !entry->members[RULE_GROWTH])
        return refuse(measure, "goes only with \"max-growth\"", "add that, or leave it out", err);
    while (measure && !names_have_same_letters(measure->text, MEASURE_NAMES[rule->measure]))
        if (++rule->measure == MEASURE_KINDS)
            return refuse(measure, "is not known",
                          "give bytes, count, allocations, allocated or rss", err);
    return true;
}

static bool check_times(const struct rule *rule, const struct json_value *limit,
                        struct error *err) {
    bool has_periods = rule->from || rule->to || rule->is_per_frame;
    if (has_periods && !rule_kind_has_periods(rule->kind))
        return refuse(limit, "is about the whole run, so it takes no \"each\", \"from\" or \"to\"",
                      "give it a rule of its own; \"allocated\": \"A..B\" narrows any rule", err);
    bool takes_moment = rule->kind == RULE_LEAKED || rule->kind == RULE_GROWTH ||
                        (rule->kind == RULE_LIVE && !has_periods);
    return !rule->at || takes_moment ||
           refuse(limit, "cannot take \"at\" here", "end its period with \"to\"", err);
}

static bool add_limits(struct budget *budget, const struct entry *entry, struct rule shared,
                       struct error *err) {
    size_t count = 0;
    for (enum rule_kind kind = 0; kind < RULE_COMPLETE; kind++)
        count += entry->members[kind] != NULL;
    if (count == 0)
        return refuse(entry->object, "the rule has no limit",
                      "add one, such as \"max-peak\": \"512 MiB\"", err);
    if (budget->rules.count + count > BUDGET_MOST_RULES)
        return refuse(entry->object, "a budget holds at most 1000 limits",
                      "split it, and check once for each part", err);
    for (enum rule_kind kind = 0; kind < RULE_COMPLETE; kind++) {
        const struct json_value *limit = entry->members[kind];
        if (!limit)
            continue;
        struct rule rule = shared;
        rule.kind = kind;
        rule.measure = kind == RULE_GROWTH ? shared.measure : MEASURE_BYTES;
        if (!rule_parse_limit(&rule, limit->text, err))
            return at_line(limit, err);
        if (!check_times(&rule, limit, err))
            return false;
        if (kind == RULE_LIVE && rule.at)
            rule.to = TAKE(rule.at); // So that it holds at each occurrence of a mark.
        if (rule.name && count > 1) {
            CLEANUP(memory_cleanup)
            char *name = memory_format("%s (%s)", rule.name, rule_kind_name(kind));
            rule.name = strings_get(&budget->names, strings_add(&budget->names, name));
        }
        array_push(&budget->rules, rule);
    }
    return true;
}

static bool read_rule(struct budget *budget, const struct json_value *object, struct error *err) {
    if (object->kind != JSON_OBJECT)
        return refuse(object, "a rule must be an object",
                      "write it like {\"heap\": \"GPU\", \"max-peak\": \"512 MiB\"}", err);
    struct entry entry = {.object = object};
    array_each (member, &object->items)
        if (!sort_member(&entry, member, err))
            return false;
    const char *name = text_of(&entry, KEY_NAME);
    struct rule shared = {.name = name && *name ? name : NULL,
                          .from = text_of(&entry, KEY_FROM),
                          .to = text_of(&entry, KEY_TO),
                          .at = text_of(&entry, KEY_AT)};
    return read_filters(budget, &entry, &shared.filters, err) &&
           read_choices(&entry, &shared, err) && add_limits(budget, &entry, shared, err);
}

bool budget_parse(struct budget *budget, const char *text, struct error *err) {
    static const char shape[] =
        "write {\"rules\": [{\"heap\": \"GPU\", \"max-peak\": \"512 MiB\"}]}";
    if (!json_parse(text, &budget->root, err))
        return false;
    const struct json_value *root = &budget->root, *rules = root->kind == JSON_ARRAY ? root : NULL;
    for (size_t i = 0; root->kind == JSON_OBJECT && i < root->items.count; i++) {
        const struct json_value *member = &root->items.items[i];
        if (!names_have_same_letters(member->key, "rules") || rules)
            return refuse(member, "is not expected here", shape, err);
        rules = member;
    }
    if (!rules || rules->kind != JSON_ARRAY || rules->items.count == 0)
        return refuse(root, "the budget has no list of rules, or an empty one", shape, err);
    array_each (rule, &rules->items)
        if (!read_rule(budget, rule, err))
            return false;
    return true;
}

bool budget_read(struct budget *budget, const char *path, struct error *err) {
    CLEANUP(memory_cleanup) char *text = NULL;
    bool is_read = text_file_read(path, &text, err);
    if (is_read && text && budget_parse(budget, text, err))
        return true;
    if (is_read && !text)
        error_set(err, "there is no such file");
    if (!*err->hint)
        error_add_hint(err, "give --budget the path of a JSON file of rules");
    return error_add_context(err, "cannot read the budget %s", path);
}
