#include "support/run.h"

enum { THREADS_AT_ONCE = 4, SHAPES = 8, LONGEST_CHAIN = 300 };

struct shape {
    size_t calls;
    uint32_t span_operations;
    size_t live_blocks;
    uint64_t steps_per_thread, steps_per_flush;
};

// Consecutive seeds take these in turn, so a few seeds meet them all.
static const struct shape shapes[SHAPES] = {
    {900, 16, 60, 300, 100},                            // A checkpoint takes several spans.
    {1500, 0, 100, 300, 300},                           // Only flushes end spans.
    {12, 3, 4, 10, 5},                                  // Hardly anything.
    {500, 1, 8, 100, 100},                              // Every realloc is in two spans.
    {9000, 200, 30, 1, 3000},                           // Thread ids are reused.
    {2500, 100, 250, 300, 50}, {4500, 2, 20, 500, 500}, // Directories chain.
    {700, 7, 10, 50, 10},
};

struct held_block {
    uint32_t heap;
    uint64_t address, size;
};

struct generator {
    struct run *run;
    struct random random;
    struct shape shape;
    uint32_t heap_count;
    bool has_huge_sizes, announces_reallocs, has_gaps, addresses_drift;
    uint64_t calls_per_tick, now_ns;
    uint32_t threads[THREADS_AT_ONCE];
    ARRAY(struct held_block) held;
    struct held_block last_freed;
};

void run_free(struct run *run) {
    array_free(&run->calls);
    array_free(&run->thread_names);
}

static void log_call(struct generator *generator, struct logged_call call) {
    struct random *random = &generator->random;
    uint64_t tick_ns = generator->run->tick_ns;
    if (random_one_in(random, generator->calls_per_tick))
        generator->now_ns += random_below(random, (random_one_in(random, 50) ? 5000 : 3) * tick_ns);
    call.time_ns = generator->now_ns;
    // Threads read the clock a little before their calls take effect.
    if (random_one_in(random, 20))
        call.time_ns -= min_u64(call.time_ns, 2 * tick_ns);
    array_push(&generator->run->calls, call);
}

// The last stack is kept for a leak.
static struct logged_call call_by(struct generator *generator, size_t thread_place) {
    struct random *random = &generator->random;
    struct logged_call call = {.thread = generator->threads[thread_place % THREADS_AT_ONCE]};
    call.stack = random_id(random, 0, random_one_in(random, 2) ? 5 : CAST_STACKS - 2);
    call.scope = random_one_in(random, 3) ? 0 : random_id(random, 0, CAST_SCOPES - 1);
    return call;
}

static uint64_t pick_size(struct generator *generator) {
    struct random *random = &generator->random;
    if (generator->has_huge_sizes && random_one_in(random, 30))
        return random_one_in(random, 20) ? UINT64_MAX : random_of_any_width(random);
    return random_one_in(random, 12)  ? 0
           : random_one_in(random, 2) ? 16
                                      : random_below(random, random_one_in(random, 5) ? 5000 : 40);
}

static size_t find_held(const struct generator *generator, uint32_t heap, uint64_t address) {
    size_t place = 0;
    while (place < generator->held.count && (generator->held.items[place].heap != heap ||
                                             generator->held.items[place].address != address))
        place++;
    return place;
}

// From few enough that they are soon used again, in this heap and in others.
static uint64_t pick_unused_address(struct generator *generator, uint32_t heap) {
    struct random *random = &generator->random;
    for (;;) {
        uint64_t offset = 16 * random_below(random, generator->held.count + 8);
        uint64_t address = generator->addresses_drift
                               ? 0x7f0000000000 + generator->run->calls.count / 64 * 8192 + offset
                           : random_one_in(random, 6) ? UINT64_MAX - offset
                                                      : offset;
        if (find_held(generator, heap, address) == generator->held.count)
            return address;
    }
}

static struct held_block take_held(struct generator *generator, size_t place) {
    struct held_block block = generator->held.items[place];
    generator->held.items[place] = generator->held.items[--generator->held.count];
    return block;
}

static struct held_block take_any_held(struct generator *generator) {
    size_t count = generator->held.count;
    return take_held(generator, random_one_in(&generator->random, 3)
                                    ? count - 1
                                    : random_below(&generator->random, count));
}

static void log_on(struct generator *generator, struct logged_call call, enum logged_kind kind,
                   struct held_block block) {
    call.kind = kind;
    call.heap = block.heap;
    call.address = block.address;
    call.size = block.size;
    log_call(generator, call);
}

static void allocate_at(struct generator *generator, struct logged_call call,
                        struct held_block block) {
    block.size = pick_size(generator);
    log_on(generator, call, LOGGED_ALLOCATE, block);
    array_push(&generator->held, block);
}

static void allocate(struct generator *generator, struct logged_call call) {
    struct held_block block = {random_id(&generator->random, 1, generator->heap_count)};
    block.address = pick_unused_address(generator, block.heap);
    allocate_at(generator, call, block);
}

static void begin_realloc(struct generator *generator, struct logged_call call,
                          struct held_block block) {
    call.old_address = block.address;
    if (generator->announces_reallocs)
        log_on(generator, call, LOGGED_REALLOC_BEGIN, block);
}

static void end_realloc(struct generator *generator, struct logged_call call,
                        struct held_block block, uint64_t size) {
    call.old_address = block.address;
    if (find_held(generator, block.heap, block.address) < generator->held.count ||
        random_one_in(&generator->random, 2))
        block.address = pick_unused_address(generator, block.heap);
    block.size = size;
    log_on(generator, call, LOGGED_REALLOC, block);
    array_push(&generator->held, block);
}

static void reallocate(struct generator *generator, size_t thread_place) {
    struct random *random = &generator->random;
    struct logged_call call = call_by(generator, thread_place);
    struct held_block block = take_any_held(generator);
    if (random_one_in(random, 8))
        begin_realloc(generator, call_by(generator, thread_place + 2), block); // It fails.
    begin_realloc(generator, call, block);
    if (generator->announces_reallocs && random_one_in(random, 3)) {
        allocate_at(generator, call_by(generator, thread_place + 1), block);
        if (random_one_in(random, 2))
            log_on(generator, call_by(generator, thread_place + 1), LOGGED_FREE,
                   take_held(generator, generator->held.count - 1));
    }
    end_realloc(generator, call, block, pick_size(generator));
}

static void grow_in_a_chain(struct generator *generator, struct logged_call call) {
    bool is_long = generator->shape.calls > 2000 && random_one_in(&generator->random, 40);
    for (uint64_t left = is_long ? LONGEST_CHAIN : random_between(&generator->random, 2, 6); left;
         left--) {
        struct held_block block = take_held(generator, generator->held.count - 1);
        begin_realloc(generator, call, block);
        end_realloc(generator, call, block, block.size + 8);
    }
}

static void misuse(struct generator *generator, struct logged_call call) {
    struct random *random = &generator->random;
    struct held_block block = generator->held.items[random_below(random, generator->held.count)];
    switch (random_below(random, 5)) {
    case 0:
        allocate_at(generator, call, take_any_held(generator));
        return;
    case 1:
        block.address += random_between(random, 1, 15);
        break;
    case 2:
        block.heap = random_id(random, 1, generator->heap_count);
        break;
    default:
        block = generator->last_freed;
        block.heap =
            random_one_in(random, 3) ? random_id(random, 1, generator->heap_count) : block.heap;
        break;
    }
    if (find_held(generator, block.heap, block.address) < generator->held.count)
        return;
    if (random_one_in(random, 6)) {
        begin_realloc(generator, call, block);
        end_realloc(generator, call, block, pick_size(generator));
        return;
    }
    for (uint64_t left = random_between(random, 1, 2); left; left--)
        log_on(generator, call, LOGGED_FREE, block);
}

static void name_thread(struct generator *generator, uint32_t thread) {
    static const char *const names[] = {"main", "worker", "worker", "audio mixer"};
    const char *name = RANDOM_PICK(&generator->random, names);
    generator->run->thread_names.items[thread] = name;
    log_call(generator, (struct logged_call){LOGGED_THREAD_NAME, .thread = thread, .text = name});
}

static void replace_thread(struct generator *generator, size_t place) {
    uint32_t *thread = &generator->threads[place];
    if (*thread)
        log_call(generator, (struct logged_call){LOGGED_THREAD_END, .thread = *thread});
    *thread = (uint32_t)generator->run->thread_names.count;
    array_push(&generator->run->thread_names, NULL);
    log_call(generator, (struct logged_call){LOGGED_THREAD_START, .thread = *thread});
    if (random_one_in(&generator->random, 2))
        name_thread(generator, *thread);
}

static void add_note(struct generator *generator, struct logged_call call) {
    static const char *const marks[] = {"level", "Level 2 loaded", "wait..go", "end", "2.5"};
    struct random *random = &generator->random;
    bool may_lose = generator->has_gaps && 2 * generator->run->calls.count > generator->shape.calls;
    call.kind = may_lose && random_one_in(random, 5) ? LOGGED_GAP
                : random_one_in(random, 2)           ? LOGGED_MARK
                                                     : LOGGED_GAME_FRAME;
    call.text = RANDOM_PICK(random, marks);
    call.size = random_below(random, 100);
    log_call(generator, call);
}

static void leak(struct generator *generator, struct logged_call call) {
    call.stack = CAST_STACKS - 1;
    uint64_t address = 0x550000000000 + 64 * generator->run->calls.count;
    log_on(generator, call, LOGGED_ALLOCATE, (struct held_block){1, address, 24});
}

static void take_step(struct generator *generator) {
    struct random *random = &generator->random;
    size_t place = random_below(random, THREADS_AT_ONCE);
    if (random_one_in(random, generator->shape.steps_per_thread))
        replace_thread(generator, place);
    if (random_one_in(random, generator->shape.steps_per_flush))
        log_call(generator, (struct logged_call){LOGGED_FLUSH});
    if (random_one_in(random, 200))
        name_thread(generator, generator->threads[place]);

    // The live set swells and drains, so that peaks fall anywhere.
    bool is_draining = generator->run->calls.count / (4 * generator->shape.live_blocks) % 3 == 2;
    bool has_room = !is_draining && generator->held.count < generator->shape.live_blocks;
    struct logged_call call = call_by(generator, place);
    uint64_t choice = random_below(random, 100);
    if (choice < 4)
        add_note(generator, call);
    else if (choice < 5)
        leak(generator, call);
    else if (generator->held.count == 0 || choice >= (has_room ? 40 : 75))
        allocate(generator, call);
    else if (choice < 13)
        reallocate(generator, place);
    else if (choice < 15)
        grow_in_a_chain(generator, call);
    else if (choice < 20)
        misuse(generator, call);
    else
        log_on(generator, call, choice < 22 ? LOGGED_RELEASE : LOGGED_FREE,
               generator->last_freed = take_any_held(generator));
}

void run_generate(struct run *run, uint64_t seed, size_t call_count) {
    static const uint32_t ticks_ns[] = {1, 7, 1000, 10000, 1000000};
    static const uint64_t calls_per_tick[] = {1, 1, 4, 40, 600};
    struct generator generator = {run, {seed}, shapes[seed % SHAPES], .last_freed = {1, 16}};
    struct random *random = &generator.random;
    *run = (struct run){RANDOM_PICK(random, ticks_ns), generator.shape.span_operations};
    cast_code_generate(&run->code, random);
    generator.shape.calls = call_count ? call_count : generator.shape.calls;
    generator.heap_count = random_id(random, 1, CAST_HEAPS + 1);
    generator.heap_count = (uint32_t)min_u64(generator.heap_count, CAST_HEAPS - 1);
    generator.calls_per_tick = RANDOM_PICK(random, calls_per_tick);
    generator.has_huge_sizes = random_one_in(random, 3);
    generator.announces_reallocs = !random_one_in(random, 4);
    generator.has_gaps = random_one_in(random, 3);
    generator.addresses_drift = random_one_in(random, 3);

    array_push(&run->thread_names, NULL);
    for (size_t place = 0; place < THREADS_AT_ONCE; place++)
        replace_thread(&generator, place);
    for (size_t end = run->calls.count + generator.shape.calls; run->calls.count < end;)
        take_step(&generator);
    run->end_ns = generator.now_ns + (random_one_in(random, 2) ? 0 : 5 * run->tick_ns + 3);
    array_free(&generator.held);
}
