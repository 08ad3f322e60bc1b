#include "analysis/tree/path.h"

#include "base/text/units.h"

#include <inttypes.h>
#include <string.h>

static const struct path_step AXIS_END = {0, 0};

void namer_free(struct namer *namer) {
    frame_names_free(&namer->names);
    stack_descent_free(&namer->descent);
    array_free(&namer->thread_labels);
    array_free(&namer->text_labels);
    array_free(&namer->extra_sites);
    map_free(&namer->extra_site_ids);
}

static uint32_t label(struct namer *namer, const char *text, const char *if_empty) {
    return strings_add(&namer->names.labels, *text ? text : if_empty);
}

// Takes over the text.
static uint32_t label_of_owned(struct namer *namer, char *text) {
    CLEANUP(memory_cleanup) char *owned = text;
    return label(namer, owned, "(empty)");
}

static uint32_t label_of_text(struct namer *namer, struct text_id text, const char *if_empty) {
    if (!id_is_set(text))
        return label(namer, "", if_empty);
    array_extend(&namer->text_labels, text.value + (size_t)1);
    if (!namer->text_labels.items[text.value])
        namer->text_labels.items[text.value] =
            label(namer, catalog_text(namer->names.catalog, text), "");
    return namer->text_labels.items[text.value];
}

uint32_t namer_thread(struct namer *namer, struct thread_id thread) {
    array_extend(&namer->thread_labels, thread.value + (size_t)1);
    uint32_t *known = &namer->thread_labels.items[thread.value];
    struct thread named = *catalog_thread(namer->names.catalog, thread);
    if (!*known && !id_is_set(thread))
        *known = label(namer, "", "(unknown thread)");
    if (!*known)
        *known =
            label_of_owned(namer, memory_format("%s (%" PRIu64 ")",
                                                named.name ? named.name : "thread", named.tid));
    return *known;
}

struct site_id namer_extra_site(struct namer *namer, const char *name, struct stack_id stack) {
    struct extra_site site = {label(namer, name, "(unnamed)"), stack};
    uint32_t place = map_get(&namer->extra_site_ids, map_key(site.label, stack.value));
    if (!place) {
        array_push(&namer->extra_sites, site);
        map_put(&namer->extra_site_ids, map_key(site.label, stack.value),
                place = (uint32_t)namer->extra_sites.count);
    }
    return (struct site_id){(uint32_t)namer->names.catalog->sites.count + place - 1};
}

// NULL for one of the catalog's.
static const struct extra_site *extra_site(const struct namer *namer, struct site_id site) {
    size_t count = namer->names.catalog->sites.count;
    return site.value < count ? NULL : &namer->extra_sites.items[site.value - count];
}

static struct stack_id stack_of(const struct namer *namer, struct site_id site) {
    const struct extra_site *extra = extra_site(namer, site);
    return extra ? extra->stack : catalog_site(namer->names.catalog, site)->stack;
}

static uint32_t heap_label(struct namer *namer, struct site_id site) {
    const struct catalog *catalog = namer->names.catalog;
    const struct extra_site *extra = extra_site(namer, site);
    return extra ? extra->label
                 : label_of_text(namer,
                                 catalog_heap(catalog, catalog_site(catalog, site)->heap)->name,
                                 "(unnamed heap)");
}

static char *size_name(unsigned size_class) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (size_class <= 1)
        return memory_format("%u B", size_class);
    unsigned unit = (size_class - 1) / 10, low = 1u << (size_class - 1) % 10;
    return memory_format("%u-%u %s", low, 2 * low - (unit == 0), units[unit]);
}

static char *lifetime_name(unsigned lifetime_class) {
    if (lifetime_class == LIFETIME_NEVER_FREED)
        return memory_copy_text("(never freed)");
    if (lifetime_class == 0)
        return memory_copy_text("under 1 us");
    uint64_t low_ns = UINT64_C(1000) << min_u64(lifetime_class - 1, 52);
    return memory_format("%s to %s", format_duration(low_ns).text,
                         format_duration(2 * low_ns).text);
}

static uint32_t label_of_class(struct namer *namer, uint32_t *labels, unsigned power_class,
                               char *(*name)(unsigned)) {
    if (!labels[power_class])
        labels[power_class] = label_of_owned(namer, name(power_class));
    return labels[power_class];
}

size_t namer_class_rank(const struct namer *namer, uint32_t label) {
    for (size_t rank = 0; rank <= POWER_CLASSES; rank++)
        if (namer->lifetime_labels[rank] == label ||
            (rank < POWER_CLASSES && namer->size_labels[rank] == label))
            return rank + 1;
    return 0;
}

static struct path_step step_of_call(const struct namer *namer, const struct call *call) {
    return (struct path_step){call->name, (uint32_t)(call - namer->names.calls.items) + 1};
}

static struct path_step next_inwards(struct namer *namer, struct stack_id stack,
                                     struct path_cursor *cursor) {
    const struct catalog *catalog = namer->names.catalog;
    for (;; cursor->taken = 0) {
        if (id_is_set(cursor->stack)) {
            struct call_slice calls =
                frame_names_calls(&namer->names, catalog_stack(catalog, cursor->stack)->frame);
            if (cursor->taken < calls.count)
                return step_of_call(namer, &calls.items[calls.count - ++cursor->taken]);
        }
        if (id_equal(cursor->stack, stack))
            return AXIS_END;
        cursor->stack = stack_descent_step(&namer->descent, catalog, cursor->stack, stack);
    }
}

static struct path_step next_outwards(struct namer *namer, struct stack_id stack,
                                      struct path_cursor *cursor) {
    const struct catalog *catalog = namer->names.catalog;
    for (cursor->stack = id_is_set(cursor->stack) ? cursor->stack : stack; id_is_set(cursor->stack);
         cursor->taken = 0) {
        struct call_slice calls =
            frame_names_calls(&namer->names, catalog_stack(catalog, cursor->stack)->frame);
        if (cursor->taken < calls.count)
            return step_of_call(namer, &calls.items[cursor->taken++]);
        cursor->stack = catalog_stack(catalog, cursor->stack)->parent;
    }
    return AXIS_END;
}

static struct path_step innermost_step(struct namer *namer, enum axis_kind kind,
                                       struct stack_id stack) {
    const struct call *call = frame_names_innermost(&namer->names, stack);
    if (!call)
        return (struct path_step){label(namer, "", id_is_set(stack) ? "(hidden)" : "(no stack)"),
                                  0};
    if (kind == AXIS_FUNCTION)
        return step_of_call(namer, call);
    if (kind == AXIS_FILE)
        return (struct path_step){label_of_text(namer, call->file, "(unknown file)"), 0};
    const char *module = frame_module_name(namer->names.catalog, call->frame);
    return (struct path_step){label(namer, module, "(no module)"), 0};
}

// The innermost scope of a kind, from `scope` outwards, or 0.
static struct scope_id scope_of_kind(const struct catalog *catalog, struct scope_id scope,
                                     const char *kind) {
    while (id_is_set(scope) &&
           strcmp(catalog_text(catalog, catalog_scope(catalog, scope)->kind), kind) != 0)
        scope = catalog_scope(catalog, scope)->parent;
    return scope;
}

// The scopes of one kind, outermost first.
static uint32_t next_scope(struct namer *namer, struct scope_id innermost, const char *kind,
                           struct path_cursor *cursor) {
    const struct catalog *catalog = namer->names.catalog;
    if (id_equal(cursor->scope, innermost))
        return 0;
    struct scope_id next = innermost;
    for (;;) {
        struct scope_id outer = scope_of_kind(catalog, catalog_scope(catalog, next)->parent, kind);
        if (id_equal(outer, cursor->scope))
            break;
        next = outer;
    }
    cursor->scope = next;
    return label_of_text(namer, catalog_scope(catalog, next)->text, "(empty)");
}

static uint32_t next_path_element(struct namer *namer, const char *path,
                                  struct path_cursor *cursor) {
    const char *start = path + cursor->text_offset;
    start += strspn(start, "/\\");
    size_t length = strcspn(start, "/\\");
    cursor->text_offset = (uint32_t)(start + length - path);
    return strings_add_bytes(&namer->names.labels, start, length);
}

static uint32_t asset_type(struct namer *namer, const char *path) {
    const char *dot = strrchr(path, '.');
    if (dot && !strpbrk(dot, "/\\"))
        return label(namer, dot, "");
    if (!namer->empty_label)
        namer->empty_label = strings_add_empty(&namer->names.labels);
    return namer->empty_label;
}

static uint32_t next_of_scopes(struct namer *namer, const struct axis *axis, struct scope_id scope,
                               struct path_cursor *cursor) {
    const struct catalog *catalog = namer->names.catalog;
    bool is_first = cursor->taken++ == 0;
    scope = scope_of_kind(catalog, scope, axis->scope_kind);
    if (!id_is_set(scope))
        return is_first ? label_of_owned(namer, memory_format("(no %s)", axis->scope_kind)) : 0;
    const char *text = catalog_text(catalog, catalog_scope(catalog, scope)->text);
    if (axis->kind == AXIS_ASSET_TYPE)
        return is_first ? asset_type(namer, text) : 0;
    if (axis->kind != AXIS_ASSET_PATH)
        return next_scope(namer, scope, axis->scope_kind, cursor);
    uint32_t element = next_path_element(namer, text, cursor);
    return element || !is_first ? element : label(namer, "", "(empty)");
}

static struct path_step only_step(struct namer *namer, enum axis_kind kind, struct group_key key) {
    switch (kind) {
    case AXIS_HEAP:
        return (struct path_step){heap_label(namer, key.site), 0};
    case AXIS_THREAD:
        return (struct path_step){namer_thread(namer, key.thread), 0};
    case AXIS_SIZE:
        return (struct path_step){
            label_of_class(namer, namer->size_labels, key.size_class, size_name), 0};
    case AXIS_LIFETIME:
        return (struct path_step){
            label_of_class(namer, namer->lifetime_labels, key.lifetime_class, lifetime_name), 0};
    default:
        return innermost_step(namer, kind, stack_of(namer, key.site));
    }
}

struct path_step path_next(struct namer *namer, const struct axes *axes, struct group_key key,
                           struct path_cursor *cursor) {
    struct stack_id stack = stack_of(namer, key.site);
    for (; cursor->axis < axes->count; *cursor = (struct path_cursor){.axis = cursor->axis + 1}) {
        const struct axis *axis = &axes->items[cursor->axis];
        struct path_step step = AXIS_END;
        if (axis->kind == AXIS_STACK)
            step = next_inwards(namer, stack, cursor);
        else if (axis->kind == AXIS_CALLERS)
            step = next_outwards(namer, stack, cursor);
        else if (axis->kind >= AXIS_ASSET_TYPE)
            step.label = next_of_scopes(namer, axis, key.scope, cursor);
        else if (cursor->taken++ == 0)
            step = only_step(namer, axis->kind, key);
        if (step.label)
            return step;
    }
    return AXIS_END;
}
