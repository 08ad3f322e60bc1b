#include "support/history.h"

#include "support/testing.h"

// Blocks are named by 1 + their index, and 0 is none.
struct plain_thread {
    size_t last_made;
    size_t being_moved;             // By the realloc that it is in.
    const struct logged_call *move; // The beginning of that realloc.
};

struct replay {
    struct history *history;
    u64_array live;
    ARRAY(struct plain_thread) threads;
    uint64_t now_ns, frame_number;
    bool has_lost_events;
};

static struct plain_block *block_of(const struct replay *replay, size_t name) {
    EXPECT(name && replay->history->blocks.items);
    return &replay->history->blocks.items[name - 1];
}

static size_t find_live(const struct replay *replay, uint32_t heap, uint64_t address) {
    array_each (name, &replay->live)
        if (block_of(replay, *name)->address == address && block_of(replay, *name)->heap == heap)
            return *name;
    return 0;
}

static void add_note(struct replay *replay, struct plain_note note) {
    note.position = replay->history->positions.to;
    note.time_ns = replay->now_ns;
    array_push(&replay->history->notes, note);
}

static void add_finding(struct replay *replay, enum note_kind kind, const struct logged_call *call,
                        uint64_t address, uint64_t size) {
    if (!replay->has_lost_events)
        add_note(replay, (struct plain_note){kind, .thread = call->thread, .stack = call->stack,
                                             .heap = call->heap, .address = address, .size = size});
}

static void end_block(struct replay *replay, size_t name, const struct logged_call *call,
                      enum death_cause cause) {
    bool is_by_call = cause == DEATH_BY_FREE || cause == DEATH_BY_REALLOC;
    block_of(replay, name)->death = (struct plain_death){
        .position = replay->history->positions.to++,
        .time_ns = replay->now_ns,
        .stack = call->stack,
        .thread = call->thread,
        .cause = cause,
        .is_temporary = is_by_call && replay->threads.items[call->thread].last_made == name};
    array_each (live, &replay->live)
        if (*live == name)
            *live = replay->live.items[--replay->live.count];
}

// Of the reallocs of a block that have not returned, all but the latest must have failed.
static const struct logged_call *find_move(const struct replay *replay, size_t name) {
    const struct logged_call *latest = NULL;
    array_each (thread, &replay->threads)
        if (thread->being_moved == name && (!latest || thread->move > latest))
            latest = thread->move;
    return latest;
}

static void begin_block(struct replay *replay, const struct logged_call *call, uint64_t growth) {
    struct history *history = replay->history;
    size_t in_the_way = find_live(replay, call->heap, call->address);
    const struct logged_call *move = in_the_way ? find_move(replay, in_the_way) : NULL;
    if (move) {
        end_block(replay, in_the_way, move, DEATH_BY_REALLOC);
    } else if (in_the_way) {
        add_finding(replay, NOTE_DOUBLE_ALLOCATION, call, call->address, call->size);
        end_block(replay, in_the_way, &(struct logged_call){0}, DEATH_UNSEEN);
    }
    array_push(&history->blocks,
               (struct plain_block){call->heap, call->stack, call->scope, call->thread,
                                    call->address, call->size, history->positions.to++,
                                    replay->now_ns, call->kind == LOGGED_REALLOC, growth,
                                    .death = {POSITION_NEVER, history->end_ns}});
    array_push(&replay->live, history->blocks.count);
    replay->threads.items[call->thread].last_made = history->blocks.count;
}

static void reallocate(struct replay *replay, const struct logged_call *call, size_t being_moved) {
    size_t old = being_moved ? being_moved : find_live(replay, call->heap, call->old_address);
    if (!old)
        add_finding(replay, NOTE_UNKNOWN_FREE, call, call->old_address, 0);
    else if (block_of(replay, old)->death.position == POSITION_NEVER)
        end_block(replay, old, call, DEATH_BY_REALLOC);
    bool grows = old && call->size > block_of(replay, old)->size;
    begin_block(replay, call, grows ? min_u64(block_of(replay, old)->growth + 1, 255) : 0);
}

static void replay_heap_call(struct replay *replay, const struct logged_call *call) {
    struct plain_thread *thread = &replay->threads.items[call->thread];
    size_t being_moved = thread->being_moved, live = find_live(replay, call->heap, call->address);
    thread->being_moved = call->kind == LOGGED_REALLOC_BEGIN ? live : 0;
    thread->move = call;
    if (call->kind == LOGGED_ALLOCATE)
        begin_block(replay, call, 0);
    else if (call->kind == LOGGED_REALLOC)
        reallocate(replay, call, being_moved);
    else if (call->kind == LOGGED_FREE && live)
        end_block(replay, live, call, DEATH_BY_FREE);
    else if (call->kind == LOGGED_FREE)
        add_finding(replay, NOTE_UNKNOWN_FREE, call, call->address, 0);
}

static void list_operations(struct history *history) {
    struct interval positions = history->positions;
    array_extend(&history->operations, positions.to - positions.from);
    array_each (block, &history->blocks) {
        if (interval_holds(positions, block->birth))
            history->operations.items[block->birth - positions.from] =
                (struct plain_operation){block, false, block->birth_ns};
        if (interval_holds(positions, block->death.position))
            history->operations.items[block->death.position - positions.from] =
                (struct plain_operation){block, true, block->death.time_ns};
    }
}

void history_replay(struct history *history, const struct run *run) {
    *history = (struct history){.run = run, .end_ns = run->end_ns};
    struct replay replay = {history};
    array_extend(&replay.threads, run->thread_names.count);
    EXPECT(replay.threads.items);
    array_each (call, &run->calls) {
        replay.now_ns = max_u64(replay.now_ns, call->time_ns / run->tick_ns * run->tick_ns);
        replay.has_lost_events |= call->kind == LOGGED_GAP;
        if (call->kind <= LOGGED_REALLOC)
            replay_heap_call(&replay, call);
        else if (call->kind == LOGGED_RELEASE)
            end_block(&replay, find_live(&replay, call->heap, call->address), call, DEATH_BY_HEAP);
        else if (call->kind == LOGGED_MARK)
            add_note(&replay, (struct plain_note){NOTE_MARK, .text = call->text});
        else if (call->kind == LOGGED_GAME_FRAME)
            add_note(&replay,
                     (struct plain_note){NOTE_GAME_FRAME, .game_frame = ++replay.frame_number});
        else if (call->kind == LOGGED_GAP)
            add_note(&replay, (struct plain_note){NOTE_GAP, .lost_events = call->size});
    }
    list_operations(history);
    array_free(&replay.live);
    array_free(&replay.threads);
}

void history_take_part(struct history *part, const struct history *whole,
                       struct history_bounds bounds) {
    *part = (struct history){whole->run,
                             bounds.positions,
                             bounds.start_ns,
                             bounds.end_ns,
                             .events_lost_earlier = whole->events_lost_earlier,
                             .has_earlier_gap = whole->has_earlier_gap};
    array_each (block, &whole->blocks) {
        if (block->birth >= bounds.positions.to || block->death.position < bounds.positions.from)
            continue;
        struct plain_block kept = *block;
        if (kept.death.position >= bounds.positions.to)
            kept.death = (struct plain_death){POSITION_NEVER, bounds.end_ns};
        kept.death.is_temporary &= kept.birth >= bounds.positions.from;
        array_push(&part->blocks, kept);
    }
    EXPECT(bounds.notes.to <= whole->notes.count);
    for (size_t index = 0; index < bounds.notes.to; index++) {
        const struct plain_note *note = &whole->notes.items[index];
        if (index >= bounds.notes.from) {
            array_push(&part->notes, *note);
        } else if (note->kind == NOTE_GAP) {
            part->has_earlier_gap = true;
            part->events_lost_earlier += note->lost_events;
        }
    }
    list_operations(part);
}

void history_free(struct history *history) {
    array_free(&history->blocks);
    array_free(&history->operations);
    array_free(&history->notes);
}

struct peak history_peak(const struct history *history, unsigned heaps) {
    uint64_t bytes = 0, position = history->positions.from;
    array_each (block, &history->blocks)
        if (plain_is_live_at(block, position) && cast_heap_is_in_total(heaps, block->heap))
            bytes += block->size;
    struct peak peak = {bytes, position, history->start_ns};
    array_each (operation, &history->operations) {
        position++;
        if (cast_heap_is_in_total(heaps, operation->block->heap))
            bytes += operation->is_death ? 0 - operation->block->size : operation->block->size;
        if (bytes > peak.bytes)
            peak = (struct peak){bytes, position, operation->time_ns};
    }
    return peak;
}

uint64_t history_after_event(const struct history *history, uint64_t number) {
    size_t index = 0;
    while (number)
        number -= plain_is_event(&history->operations.items[index++]);
    return history->positions.from + index;
}

uint64_t history_event_count(const struct history *history) {
    uint64_t count = 0;
    array_each (operation, &history->operations)
        count += plain_is_event(operation);
    return count;
}
