#include "support/plain_path.h"

#include "base/text/units.h"

#include <inttypes.h>
#include <string.h>

const char *plain_any_axis(struct random *random) {
    static const char *const axes[] = {
        "heap",       "stack",     "stack",       "callers", "callers",    "function",
        "file",       "module",    "thread",      "size",    "lifetime",   "asset-type",
        "asset-path", "component", "scope:level", "line",    "own-callers"};
    return RANDOM_PICK(random, axes);
}

uint16_t plain_class(uint64_t value) {
    uint16_t bits = 0;
    for (; value; value /= 2)
        bits++;
    return bits;
}

const char *plain_pattern_of(const struct cast_frame *frame, size_t level) {
    uint32_t function = frame->symbols[level].function;
    return function ? cast_functions[function].pattern : frame->unresolved_name;
}

void plain_naming_init(struct plain_naming *naming, struct subject *subject) {
    struct random *random = &subject->random;
    *naming = (struct plain_naming){subject->history->run};
    naming->hiding.shows_noise = random_one_in(random, 3);
    naming->hiding.credits_innermost = naming->hiding.shows_noise;
    if (random_one_in(random, 2))
        array_push(&naming->hiding.not_own, "pool.h");
    for (uint64_t left = random_below(random, 4); left; left--) {
        const struct cast_frame *frame =
            &naming->run->code.frames[random_id(random, 1, CAST_FRAMES - 1)];
        array_push(&naming->hiding.patterns, plain_pattern_of(frame, 0));
    }
}

void plain_naming_free(struct plain_naming *naming) {
    hiding_free(&naming->hiding);
    strings_free(&naming->names);
}

static const char *keep_name(struct plain_naming *naming, char *text) {
    uint32_t id = strings_add(&naming->names, text);
    free(text);
    return strings_get(&naming->names, id);
}

static bool is_hidden(const struct plain_naming *naming, const struct cast_frame *frame,
                      size_t level) {
    enum cast_role role = cast_functions[frame->symbols[level].function].role;
    array_each (pattern, &naming->hiding.patterns)
        if (strcmp(*pattern, plain_pattern_of(frame, level)) == 0)
            return true;
    return role == ROLE_ALLOCATOR || (role == ROLE_NOISE && !naming->hiding.shows_noise);
}

// 0 for own code, 2 for a package's and 4 for a standard library's.
static unsigned distance_of(const struct plain_naming *naming, const struct cast_frame *frame,
                            size_t level) {
    struct cast_symbol symbol = frame->symbols[level];
    const char *name = cast_functions[symbol.function].name, *file = symbol.file ? symbol.file : "";
    if (naming->hiding.credits_innermost)
        return 0;
    if (!frame->module && !*name && !*file)
        return 4;
    bool is_not_own = naming->hiding.not_own.count && strcmp(file, "src/pool.h") == 0;
    return is_not_own ? 2 : 0;
}

static void append_callers(plain_path *path, const struct plain_naming *naming, uint32_t stack) {
    const struct cast_code *code = &naming->run->code;
    for (; stack; stack = code->stacks[stack].parent) {
        const struct cast_frame *frame = &code->frames[code->stacks[stack].frame];
        for (size_t level = 0; level < max_u64(frame->symbol_count, 1); level++) {
            struct cast_symbol symbol = frame->symbols[level];
            const char *name =
                symbol.function ? cast_functions[symbol.function].name : frame->unresolved_name;
            if (!is_hidden(naming, frame, level))
                array_push(path,
                           (struct plain_step){name, true, symbol.file ? symbol.file : "",
                                               symbol.line, cast_modules[frame->module].name,
                                               .distance = distance_of(naming, frame, level)});
        }
    }
}

static void append_name(plain_path *path, const char *name, const char *if_empty) {
    array_push(path, (struct plain_step){*name ? name : if_empty});
}

static void reverse_from(plain_path *path, size_t first) {
    for (size_t end = path->count; first + 1 < end; first++, end--) {
        struct plain_step step = path->items[first];
        path->items[first] = path->items[end - 1];
        path->items[end - 1] = step;
    }
}

// The innermost of the nearest calls from `first` on.
static size_t nearest_from(const plain_path *callers, size_t first) {
    size_t nearest = first;
    for (size_t i = first; i < callers->count; i++)
        if (callers->items[i].distance < callers->items[nearest].distance)
            nearest = i;
    return nearest;
}

static void append_line(plain_path *path, struct plain_naming *naming, struct plain_step step) {
    if (step.line)
        step.name = keep_name(naming, memory_format("%s %s:%u", step.name, step.file, step.line));
    array_push(path, step);
}

static void append_credited(plain_path *path, struct plain_naming *naming, enum axis_kind kind,
                            uint32_t stack) {
    CLEANUP(array_cleanup) plain_path callers = {0};
    append_callers(&callers, naming, stack);
    if (callers.count == 0) {
        append_name(path, stack ? "(hidden)" : "(no stack)", "");
        return;
    }
    size_t own = nearest_from(&callers, 0);
    if (kind == AXIS_FUNCTION)
        array_push(path, callers.items[own]);
    else if (kind == AXIS_FILE)
        append_name(path, callers.items[own].file, "(unknown file)");
    else if (kind == AXIS_MODULE)
        append_name(path, callers.items[0].module, "(no module)");
    size_t left = kind == AXIS_OWN_CALLERS ? 8 : kind == AXIS_LINE;
    for (size_t i = own; i < callers.count && left; i++) {
        if (callers.items[i].distance == callers.items[own].distance) {
            append_line(path, naming, callers.items[i]);
            left--;
        }
    }
}

static void append_scopes(plain_path *path, struct plain_naming *naming, const struct axis *axis,
                          uint32_t id) {
    size_t first = path->count;
    for (; id; id = cast_scopes[id].parent) {
        const struct cast_scope *scope = &cast_scopes[id];
        if (strcmp(scope->kind, axis->scope_kind) != 0)
            continue;
        if (axis->kind == AXIS_ASSET_TYPE) {
            append_name(path, scope->type, "");
            return;
        }
        if (axis->kind == AXIS_ASSET_PATH) {
            for (const char *const *element = scope->elements; *element; element++)
                append_name(path, *element, "");
            return;
        }
        append_name(path, scope->text, "(empty)");
    }
    reverse_from(path, first);
    if (path->count == first)
        append_name(path, keep_name(naming, memory_format("(no %s)", axis->scope_kind)), "");
}

static struct plain_step size_step(struct plain_naming *naming, uint64_t size) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (size <= 1)
        return (struct plain_step){size ? "1 B" : "0 B", .class_rank = 1 + size};
    size_t unit = 0, rank = 1u + plain_class(size);
    for (; size >= 1024; size /= 1024)
        unit++;
    uint64_t low = 1;
    while (2 * low <= size)
        low *= 2;
    char *name =
        memory_format("%" PRIu64 "-%" PRIu64 " %s", low, unit ? 2 * low : 2 * low - 1, units[unit]);
    return (struct plain_step){keep_name(naming, name), .class_rank = rank};
}

static struct plain_step lifetime_step(struct plain_naming *naming,
                                       const struct plain_block *block) {
    uint64_t lifetime_ns = block->death.time_ns - block->birth_ns, low_ns = 1000;
    if (block->death.position == POSITION_NEVER)
        return (struct plain_step){"(never freed)", .class_rank = 66};
    if (lifetime_ns < low_ns)
        return (struct plain_step){"under 1 us", .class_rank = 1};
    while (2 * low_ns <= lifetime_ns)
        low_ns *= 2;
    char *name =
        memory_format("%s to %s", format_duration(low_ns).text, format_duration(2 * low_ns).text);
    return (struct plain_step){keep_name(naming, name),
                               .class_rank = 1u + plain_class(lifetime_ns / 1000)};
}

void plain_path_append(plain_path *path, struct plain_naming *naming, const struct axis *axis,
                       const struct plain_block *block) {
    size_t first = path->count;
    const char *thread = naming->run->thread_names.items[block->thread];
    switch (axis->kind) {
    case AXIS_HEAP:
        append_name(path, cast_heaps[block->heap].name, "(unnamed heap)");
        break;
    case AXIS_STACK:
        append_callers(path, naming, block->stack);
        reverse_from(path, first);
        break;
    case AXIS_CALLERS:
        append_callers(path, naming, block->stack);
        break;
    case AXIS_FUNCTION:
    case AXIS_LINE:
    case AXIS_OWN_CALLERS:
    case AXIS_FILE:
    case AXIS_MODULE:
        append_credited(path, naming, axis->kind, block->stack);
        break;
    case AXIS_THREAD:
        thread = keep_name(naming, memory_format("%s (%" PRIu32 ")", thread ? thread : "thread",
                                                 RUN_FIRST_TID + block->thread));
        append_name(path, thread, "");
        break;
    case AXIS_SIZE:
        array_push(path, size_step(naming, block->size));
        break;
    case AXIS_LIFETIME:
        array_push(path, lifetime_step(naming, block));
        break;
    default:
        append_scopes(path, naming, axis, block->scope);
        break;
    }
}
