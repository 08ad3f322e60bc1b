#include "support/subject.h"

#include <string.h>

static bool has_text(const struct subject *subject, struct text_id text, const char *expected) {
    return strcmp(catalog_text(&subject->trace->catalog, text), expected) == 0;
}

static uint32_t recognise_heap(const struct subject *subject, struct heap heap) {
    for (uint32_t id = 1; id < CAST_HEAPS; id++)
        if (has_text(subject, heap.name, cast_heaps[id].name) &&
            subject->heaps.items[heap.parent.value] == cast_heaps[id].parent &&
            heap.flags == cast_heaps[id].flags)
            return id;
    testing_fail(__FILE__, __LINE__, "the trace has a heap that the run did not");
}

static uint32_t recognise_stack(const struct subject *subject, struct stack stack) {
    const struct catalog *catalog = &subject->trace->catalog;
    const struct cast_code *code = &subject->history->run->code;
    struct frame frame = *catalog_frame(catalog, stack.frame);
    for (uint32_t id = 1; id < CAST_STACKS; id++) {
        const struct cast_frame *known = &code->frames[code->stacks[id].frame];
        if (subject->stacks.items[stack.parent.value] == code->stacks[id].parent &&
            frame.offset == known->offset &&
            has_text(subject, catalog_module(catalog, frame.module)->path,
                     cast_modules[known->module].path))
            return id;
    }
    testing_fail(__FILE__, __LINE__, "the trace has a stack that the run did not");
}

static uint32_t recognise_scope(const struct subject *subject, struct scope scope) {
    if (!id_is_set(scope.kind) && !id_is_set(scope.text))
        return 0; // A blank one, in a trimmed trace.
    for (uint32_t id = 1; id < CAST_SCOPES; id++)
        if (subject->scopes.items[scope.parent.value] == cast_scopes[id].parent &&
            has_text(subject, scope.kind, cast_scopes[id].kind) &&
            has_text(subject, scope.text, cast_scopes[id].text))
            return id;
    testing_fail(__FILE__, __LINE__, "the trace has a scope that the run did not");
}

void subject_init(struct subject *subject, const struct trace *trace, const struct history *history,
                  uint64_t seed) {
    *subject = (struct subject){trace, history, {~seed}};
    const struct catalog *catalog = &trace->catalog;
    array_push(&subject->heaps, 0);
    for (size_t id = 1; id < catalog->heaps.count; id++)
        array_push(&subject->heaps, recognise_heap(subject, catalog->heaps.items[id]));
    array_push(&subject->stacks, 0);
    for (size_t id = 1; id < catalog->stacks.count; id++)
        array_push(&subject->stacks, recognise_stack(subject, catalog->stacks.items[id]));
    array_push(&subject->scopes, 0);
    for (size_t id = 1; id < catalog->scopes.count; id++)
        array_push(&subject->scopes, recognise_scope(subject, catalog->scopes.items[id]));
    array_push(&subject->threads, 0);
    for (size_t id = 1; id < catalog->threads.count; id++) {
        uint64_t tid = catalog->threads.items[id].tid; // 0 for a blank one.
        uint64_t thread = tid ? tid - RUN_FIRST_TID : 0;
        EXPECT((thread > 0 || !tid) && thread < history->run->thread_names.count);
        array_push(&subject->threads, (uint32_t)thread);
    }
}

void subject_free(struct subject *subject) {
    array_free(&subject->heaps);
    array_free(&subject->stacks);
    array_free(&subject->scopes);
    array_free(&subject->threads);
}

struct trace *subject_open_trace(const char *path, enum trace_checking checking) {
    struct error err;
    struct trace *trace = trace_open(path, checking, &err);
    EXPECT_OK(trace, err);
    return trace;
}

bool *subject_list_heaps(const struct subject *subject, unsigned heaps) {
    bool *listed = heaps ? memory_zeroed(subject->heaps.count, sizeof *listed) : NULL;
    for (size_t id = 1; listed && id < subject->heaps.count; id++)
        listed[id] = cast_heap_is_listed(heaps, subject->heaps.items[id]);
    return listed;
}

const struct plain_block *subject_any_block(struct subject *subject) {
    size_t count = subject->history->blocks.count;
    return count ? &subject->history->blocks.items[random_below(&subject->random, count)] : NULL;
}

uint64_t subject_any_position(struct subject *subject) {
    struct random *random = &subject->random;
    struct interval all = subject->history->positions;
    if (random_one_in(random, 8))
        return random_one_in(random, 2) ? all.from : all.to;
    if (random_one_in(random, 2))
        return random_between(random, all.from, all.to);
    size_t span = random_below(random, subject->trace->spans.count);
    uint64_t after = subject->trace->spans.items[span].positions.to + random_below(random, 3);
    return min_u64(max_u64(after, all.from + 1) - 1, all.to);
}

unsigned subject_any_heaps(struct subject *subject) {
    struct random *random = &subject->random;
    const struct plain_block *block = subject_any_block(subject);
    if (!block || random_one_in(random, 3))
        return 0;
    return 1u << block->heap | (random_one_in(random, 2) ? 0 : random_id(random, 0, 255));
}

void subject_expect_block(const struct subject *subject, const struct block_life *actual,
                          const struct plain_block *expected) {
    struct block block = actual->block;
    struct site site = *catalog_site(&subject->trace->catalog, block.site);
    EXPECT_EQUAL(block.birth, expected->birth);
    EXPECT_EQUAL(block.birth_ns, expected->birth_ns);
    EXPECT_EQUAL(block.address, expected->address);
    EXPECT_EQUAL(block.size, expected->size);
    EXPECT_EQUAL(block.is_from_realloc, expected->is_from_realloc);
    EXPECT_EQUAL(block.growth, expected->growth);
    EXPECT_EQUAL(subject->heaps.items[site.heap.value], expected->heap);
    EXPECT_EQUAL(subject->stacks.items[site.stack.value], expected->stack);
    EXPECT_EQUAL(subject->threads.items[block.thread.value], expected->thread);
    EXPECT_EQUAL(subject->scopes.items[block.scope.value], expected->scope);
    EXPECT_EQUAL(actual->death.position, expected->death.position);
    EXPECT_EQUAL(actual->death.time_ns, expected->death.time_ns);
    EXPECT_EQUAL(actual->death.is_temporary, expected->death.is_temporary);
    if (expected->death.position == POSITION_NEVER)
        return;
    EXPECT_EQUAL(actual->death.cause, expected->death.cause);
    EXPECT_EQUAL(subject->stacks.items[actual->death.stack.value], expected->death.stack);
    EXPECT_EQUAL(subject->threads.items[actual->death.thread.value], expected->death.thread);
}
