#include "analysis/tree/axis_steps.h"

#include "analysis/names/own_code.h"

#include <string.h>

// Whole stacks have axes of their own, which are made for any depth.
enum { MOST_OWN_CALLERS = 8 };

static const char PATH_SEPARATORS[] = "/\\";

static struct path_step step_of(uint32_t label) {
    return (struct path_step){.label = label};
}

static const struct catalog *catalog_of(const struct axis_place *place) {
    return place->namer->names.catalog;
}

struct path_step axis_step_heap(const struct axis_place *place) {
    return step_of(namer_heap(place->namer, place->key.site));
}

struct path_step axis_step_type(const struct axis_place *place) {
    return step_of(namer_catalog_text(place->namer, place->key.type, "(unknown type)"));
}

struct path_step axis_step_thread(const struct axis_place *place) {
    return step_of(namer_thread(place->namer, place->key.thread));
}

struct path_step axis_step_size(const struct axis_place *place) {
    return step_of(namer_size(place->namer, place->key.size_class));
}

struct path_step axis_step_lifetime(const struct axis_place *place) {
    return step_of(namer_lifetime(place->namer, place->key.lifetime_class));
}

// The axes that look at the stack.

static struct stack_id stack_of(const struct axis_place *place) {
    return namer_stack_of(place->namer, place->key.site);
}

// NULL when the stack has no call to show; step_without_call() then names the group.
static const struct call *innermost_call(const struct axis_place *place) {
    return frame_names_innermost(&place->namer->names, stack_of(place));
}

static const struct call *own_call(const struct axis_place *place) {
    return frame_names_own(&place->namer->names, stack_of(place));
}

static struct path_step step_without_call(const struct axis_place *place) {
    return step_of(
        namer_label(place->namer, id_is_set(stack_of(place)) ? "(hidden)" : "(no stack)", ""));
}

struct path_step axis_step_function(const struct axis_place *place) {
    const struct call *call = own_call(place);
    return call ? path_step_of_call(place->namer, call) : step_without_call(place);
}

static struct path_step step_of_line(struct namer *namer, const struct call *call) {
    struct path_step step = path_step_of_call(namer, call);
    step.label = namer_line(namer, call);
    return step;
}

struct path_step axis_step_line(const struct axis_place *place) {
    const struct call *call = own_call(place);
    return call ? step_of_line(place->namer, call) : step_without_call(place);
}

struct path_step axis_step_own_callers(const struct axis_place *place) {
    struct path_cursor *cursor = place->cursor;
    bool is_first = cursor->own_callers == 0;
    if (cursor->own_callers == MOST_OWN_CALLERS || (!is_first && !cursor->taken))
        return PATH_END;
    cursor->own_callers++;
    struct own_cursor own = {.stack = is_first ? stack_of(place) : cursor->stack,
                             .taken = cursor->taken};
    const struct call *call = frame_names_next_own(&place->namer->names, &own);
    if (!call)
        return is_first ? step_without_call(place) : PATH_END;
    cursor->stack = own.stack;
    cursor->taken = own.taken;
    return step_of_line(place->namer, call);
}

struct path_step axis_step_file(const struct axis_place *place) {
    const struct call *call = own_call(place);
    if (!call)
        return step_without_call(place);
    return step_of(namer_catalog_text(place->namer, call->file, "(unknown file)"));
}

struct path_step axis_step_module(const struct axis_place *place) {
    const struct call *call = innermost_call(place);
    if (!call)
        return step_without_call(place);
    const char *module = frame_module_name(catalog_of(place), call->frame);
    return step_of(namer_label(place->namer, module, "(no module)"));
}

// The calls of the last frame of the cursor's stack, which must be set.
static struct call_slice calls_at_cursor(const struct axis_place *place) {
    return frame_names_calls(&place->namer->names,
                             catalog_stack(catalog_of(place), place->cursor->stack)->frame);
}

// From the outermost call inwards.
struct path_step axis_step_stack(const struct axis_place *place) {
    struct path_cursor *cursor = place->cursor;
    struct stack_id whole = stack_of(place);
    for (;;) {
        if (id_is_set(cursor->stack)) {
            struct call_slice calls = calls_at_cursor(place);
            if (cursor->taken < calls.count) {
                cursor->taken++;
                return path_step_of_call(place->namer, &calls.items[calls.count - cursor->taken]);
            }
        }
        if (id_equal(cursor->stack, whole))
            return PATH_END;
        cursor->stack =
            stack_descent_step(&place->namer->descent, catalog_of(place), cursor->stack, whole);
        cursor->taken = 0;
    }
}

// From the innermost call outwards.
struct path_step axis_step_callers(const struct axis_place *place) {
    struct path_cursor *cursor = place->cursor;
    if (!id_is_set(cursor->stack))
        cursor->stack = stack_of(place);
    while (id_is_set(cursor->stack)) {
        struct call_slice calls = calls_at_cursor(place);
        if (cursor->taken < calls.count)
            return path_step_of_call(place->namer, &calls.items[cursor->taken++]);
        cursor->stack = frame_names_shown_part(
            &place->namer->names, catalog_stack(catalog_of(place), cursor->stack)->parent);
        cursor->taken = 0;
    }
    return PATH_END;
}

// The axes that look at scopes.

static bool is_of_kind(const struct axis_place *place, struct scope_id scope) {
    const struct catalog *catalog = catalog_of(place);
    return strcmp(catalog_text(catalog, catalog_scope(catalog, scope)->kind), place->scope_kind) ==
           0;
}

// The innermost scope of the axis's kind, from `scope` outwards, or none.
static struct scope_id scope_of_kind(const struct axis_place *place, struct scope_id scope) {
    while (id_is_set(scope) && !is_of_kind(place, scope))
        scope = catalog_scope(catalog_of(place), scope)->parent;
    return scope;
}

static const char *text_of_scope(const struct axis_place *place, struct scope_id scope) {
    return catalog_text(catalog_of(place), catalog_scope(catalog_of(place), scope)->text);
}

static struct path_step step_without_scope(const struct axis_place *place) {
    return step_of(namer_take_text(place->namer, memory_format("(no %s)", place->scope_kind)));
}

// The extension, with its dot. An asset with none has the empty name.
struct path_step axis_step_asset_type(const struct axis_place *place) {
    struct namer *namer = place->namer;
    struct scope_id asset = scope_of_kind(place, place->key.scope);
    if (!id_is_set(asset))
        return step_without_scope(place);
    const char *dot = strrchr(text_of_scope(place, asset), '.');
    if (dot && !strpbrk(dot, PATH_SEPARATORS))
        return step_of(namer_label(namer, dot, ""));
    if (!namer->empty_label)
        namer->empty_label = strings_add_empty(&namer->names.labels);
    return step_of(namer->empty_label);
}

// Each element of the innermost asset's path.
struct path_step axis_step_asset_path(const struct axis_place *place) {
    struct path_cursor *cursor = place->cursor;
    bool is_first = cursor->taken++ == 0;
    struct scope_id asset = scope_of_kind(place, place->key.scope);
    if (!id_is_set(asset))
        return is_first ? step_without_scope(place) : PATH_END;
    const char *path = text_of_scope(place, asset);
    const char *element = path + cursor->text_offset;
    element += strspn(element, PATH_SEPARATORS);
    size_t length = strcspn(element, PATH_SEPARATORS);
    cursor->text_offset = (uint32_t)(element + length - path);
    if (length == 0)
        return is_first ? step_of(namer_label(place->namer, "(empty)", "")) : PATH_END;
    return step_of(strings_add_bytes(&place->namer->names.labels, element, length));
}

static uint32_t parent_of_scope(const void *catalog, uint32_t scope) {
    return catalog_scope(catalog, (struct scope_id){scope})->parent.value;
}

// The scopes of one kind, outermost first. The cursor counts the scopes of all kinds that it has
// passed.
struct path_step axis_step_scope(const struct axis_place *place) {
    const struct catalog *catalog = catalog_of(place);
    struct path_cursor *cursor = place->cursor;
    struct ancestors *outer_scopes = &place->namer->outer_scopes;
    struct parent_links scopes = {
        .count = catalog->scopes.count, .parent_of = parent_of_scope, .context = catalog};
    bool is_first = cursor->taken == 0;
    while (!id_equal(cursor->scope, place->key.scope)) {
        cursor->scope.value =
            ancestors_at_depth(outer_scopes, scopes, place->key.scope.value, ++cursor->taken);
        if (is_of_kind(place, cursor->scope))
            return step_of(namer_catalog_text(
                place->namer, catalog_scope(catalog, cursor->scope)->text, "(empty)"));
    }
    cursor->taken++; // Even with no scope at all, the next step is not the first.
    return is_first ? step_without_scope(place) : PATH_END;
}
