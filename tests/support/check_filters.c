#include "analysis/select/filters.h"
#include "analysis/tree/tally.h"
#include "support/checks.h"
#include "support/plain_moment.h"
#include "support/plain_path.h"

#include <inttypes.h>
#include <string.h>

// Every filter is typed from a block of the run, so that it names something. A block passes
// `heaps` and `threads` by being like any of them, and the others by being like all.
struct typed_filters {
    struct filter_texts texts;
    struct strings kept;
    unsigned heaps;
    u32_array threads, scopes;
    text_array thread_names;
    uint64_t min_size, max_size;
    struct interval born, died;
};

static void typed_filters_free(struct typed_filters *typed) {
    array_free(&typed->texts.heaps);
    array_free(&typed->texts.threads);
    array_free(&typed->texts.scopes);
    array_free(&typed->texts.functions);
    array_free(&typed->threads);
    array_free(&typed->scopes);
    array_free(&typed->thread_names);
    strings_free(&typed->kept);
}

static const char *keep(struct typed_filters *typed, char *text) {
    uint32_t id = strings_add(&typed->kept, text);
    free(text);
    return strings_get(&typed->kept, id);
}

static const char *thread_name(const struct run *run, uint32_t thread) {
    return run->thread_names.items[thread] ? run->thread_names.items[thread] : "thread";
}

static void type_thread(struct typed_filters *typed, struct subject *subject, uint32_t thread) {
    const char *name = thread_name(subject->history->run, thread);
    uint32_t tid = RUN_FIRST_TID + thread;
    if (random_one_in(&subject->random, 2)) {
        array_push(&typed->texts.threads, name);
        array_push(&typed->thread_names, name);
        return;
    }
    char *text = random_one_in(&subject->random, 2) ? memory_format("%" PRIu32, tid)
                                                    : memory_format("%s (%" PRIu32 ")", name, tid);
    array_push(&typed->texts.threads, keep(typed, text));
    array_push(&typed->threads, thread);
}

static void type_like(struct typed_filters *typed, struct subject *subject,
                      const struct plain_block *block) {
    struct random *random = &subject->random;
    const struct cast_code *code = &subject->history->run->code;
    if (random_one_in(random, 4)) {
        array_push(&typed->texts.heaps, cast_heaps[block->heap].name);
        for (uint32_t heap = 1; heap < CAST_HEAPS; heap++)
            if (strcmp(cast_heaps[heap].name, cast_heaps[block->heap].name) == 0)
                typed->heaps |= 1u << heap;
    }
    if (random_one_in(random, 4))
        type_thread(typed, subject, block->thread);
    if (block->scope && random_one_in(random, 5)) {
        const struct cast_scope *scope = &cast_scopes[block->scope];
        array_push(&typed->texts.scopes,
                   keep(typed, memory_format("%s=%s", scope->kind, scope->text)));
        array_push(&typed->scopes, block->scope);
    }
    if (block->stack && random_one_in(random, 4)) {
        const struct cast_frame *frame = &code->frames[code->stacks[block->stack].frame];
        array_push(&typed->texts.functions,
                   plain_pattern_of(frame, random_below(random, frame->symbol_count)));
    }
    if (random_one_in(random, 8))
        typed->texts.min_size =
            keep(typed, memory_format("%" PRIu64, typed->min_size = block->size));
    if (random_one_in(random, 8))
        typed->texts.max_size =
            keep(typed, memory_format("0x%" PRIx64, typed->max_size = block->size));
}

static const char *type_range(struct typed_filters *typed, struct subject *subject,
                              struct interval *range) {
    *range = (struct interval){0, POSITION_UNBOUNDED};
    if (!random_one_in(&subject->random, 3))
        return NULL;
    struct plain_moment ends[2];
    plain_moment_pick_pair(subject, typed->heaps, ends);
    bool is_open = random_one_in(&subject->random, 3);
    *range = (struct interval){ends[0].moment.first, is_open ? range->to : ends[1].moment.end};
    return keep(typed, memory_format("%s..%s", ends[0].text, is_open ? "" : ends[1].text));
}

static bool is_in_function(const struct cast_code *code, uint32_t stack, const char *pattern) {
    for (; stack; stack = code->stacks[stack].parent) {
        const struct cast_frame *frame = &code->frames[code->stacks[stack].frame];
        for (size_t level = 0; level < max_u64(frame->symbol_count, 1); level++)
            if (strcmp(plain_pattern_of(frame, level), pattern) == 0)
                return true;
    }
    return false;
}

static bool is_in_scope_like(uint32_t scope, uint32_t like) {
    for (; scope; scope = cast_scopes[scope].parent)
        if (strcmp(cast_scopes[scope].kind, cast_scopes[like].kind) == 0 &&
            strcmp(cast_scopes[scope].text, cast_scopes[like].text) == 0)
            return true;
    return false;
}

static bool passes(const struct typed_filters *typed, const struct run *run,
                   const struct plain_block *block) {
    bool is_kept = typed->texts.threads.count == 0;
    array_each (thread, &typed->threads)
        is_kept |= *thread == block->thread;
    array_each (name, &typed->thread_names)
        is_kept |= strcmp(*name, thread_name(run, block->thread)) == 0;
    array_each (scope, &typed->scopes)
        is_kept &= is_in_scope_like(block->scope, *scope);
    array_each (pattern, &typed->texts.functions)
        is_kept &= is_in_function(&run->code, block->stack, *pattern);
    return is_kept && cast_heap_is_listed(typed->heaps, block->heap) &&
           block->size >= typed->min_size && block->size <= typed->max_size &&
           interval_holds(typed->born, block->birth) &&
           interval_holds(typed->died, block->death.position);
}

void check_filters(struct subject *subject) {
    CLEANUP(typed_filters_free) struct typed_filters typed = {.max_size = UINT64_MAX};
    for (int i = 0; i < 2 && subject->history->blocks.count; i++)
        type_like(&typed, subject, subject_any_block(subject));
    typed.texts.allocated = type_range(&typed, subject, &typed.born);
    typed.texts.freed = type_range(&typed, subject, &typed.died);
    testing_describe("filters of %zu heaps, %zu threads, %zu scopes and %zu functions",
                     typed.texts.heaps.count, typed.texts.threads.count, typed.texts.scopes.count,
                     typed.texts.functions.count);

    CLEANUP(filters_free) struct filters filters = {0};
    CLEANUP(tally_free) struct tally tally = {0};
    struct error err;
    EXPECT_OK(filters_compile(&filters, subject->trace, &typed.texts, &err), err);
    EXPECT(!filters.has_warning);
    EXPECT_OK(tally_add(&tally, subject->trace, &filters.selection, &err), err);
    struct amount expected = {0};
    array_each (block, &subject->history->blocks)
        if (passes(&typed, subject->history->run, block))
            expected = (struct amount){expected.bytes + block->size, expected.count + 1};
    EXPECT_EQUAL(tally_total(&tally).count, expected.count);
    EXPECT_EQUAL(tally_total(&tally).bytes, expected.bytes);
}
