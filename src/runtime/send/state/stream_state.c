#include "runtime/send/state/stream_state.h"

#include <string.h>

enum { FIRST_CAPACITY = 64 };

void stream_state_clear(struct stream_state *state) {
    live_state_clear(&state->live);
    for (uint32_t ring = 0; ring < state->ring_count; ring++)
        state->rings[ring].has_thread = false;
}

static uint64_t frame_at(const struct stream_ring *ring, uint32_t depth) {
    return depth < ring->capacity ? ring->frames[depth] : WIRE_FRAME_CUT;
}

void stream_state_deepen(struct stream_state *state, struct stream_ring *ring, size_t depth) {
    uint32_t capacity = FIRST_CAPACITY;
    while (capacity < depth)
        capacity *= 2;
    uint64_t *frames = storage_take(&state->live.storage, capacity * sizeof *frames);
    if (!frames)
        return;
    for (uint32_t i = 0; i < ring->depth && i < capacity; i++)
        frames[i] = frame_at(ring, i);
    if (ring->frames)
        storage_give_back(&state->live.storage, ring->frames, ring->capacity * sizeof *frames);
    ring->frames = frames;
    ring->capacity = capacity;
}

static void start_thread(struct stream_state *state, uint32_t index,
                         const struct wire_thread *thread) {
    struct stream_ring *ring = &state->rings[index];
    *ring = (struct stream_ring){
        .frames = ring->frames, .capacity = ring->capacity, .has_thread = true, .thread = *thread};
    if (index >= state->ring_count)
        state->ring_count = index + 1;
}

static void name_thread(struct stream_state *state, const struct wire_thread_name *name) {
    for (struct stream_ring *ring = state->rings; ring < state->rings + state->ring_count; ring++)
        if (ring->thread.tid == name->tid && !(name->is_initial && ring->name.tid))
            ring->name = *name;
}

bool stream_state_follow_notice(struct stream_state *state, uint32_t ring, uint64_t header,
                                const uint64_t *fields) {
    if (wire_header_words(header) - WIRE_HEADER_WORDS > WIRE_MAX_WORDS)
        return false;
    struct notice notice = {
        .kind = wire_header_kind(header), .heap = wire_header_heap(header), .fields = fields};
    const char *text = (const char *)fields + wire_field_bytes(notice.kind);
    notice.texts[0] = (struct text){
        .start = text, .length = strnlen(text, wire_tail_words(header) * sizeof *fields)};
    if (notice.kind == WIRE_SCRIPT_FUNCTION) // Its three texts are kept as one, with their NULs.
        notice.texts[0].length = wire_tail_words(header) * sizeof *fields;
    if (notice.kind == WIRE_THREAD)
        start_thread(state, ring, notice.fields);
    if (notice.kind == WIRE_THREAD_NAME)
        name_thread(state, notice.fields);
    live_state_apply(&state->live, &notice);
    return true;
}

struct replay {
    record_sink *sink;
    void *context;
    uint32_t ring;
    uint64_t time_ns;
};

static void put_notice(void *context, const struct notice *notice) {
    const struct replay *replay = context;
    uint64_t words[WIRE_MAX_WORDS + 1]; // A text that filled its record gains a NUL.
    notice_store(notice, words);
    replay->sink(replay->context, replay->ring, notice_header(notice), words, replay->time_ns);
}

static void put_stack(const struct replay *replay, const struct stream_ring *ring) {
    for (uint32_t keep = 0; keep < ring->depth; keep += WIRE_MAX_PUSH) {
        uint32_t count = ring->depth - keep < WIRE_MAX_PUSH ? ring->depth - keep : WIRE_MAX_PUSH;
        uint64_t frames[WIRE_MAX_PUSH];
        for (uint32_t i = 0; i < count; i++)
            frames[i] = frame_at(ring, keep + i);
        replay->sink(replay->context, replay->ring,
                     wire_header(WIRE_STACK, WIRE_HEADER_WORDS + count, keep), frames,
                     replay->time_ns);
    }
}

void stream_state_replay(const struct stream_state *state, record_sink *sink, void *context,
                         uint64_t time_ns) {
    struct replay replay = {.sink = sink, .context = context, .time_ns = time_ns};
    live_state_each(&state->live, put_notice, &replay);
    for (; replay.ring < state->ring_count; replay.ring++) {
        const struct stream_ring *ring = &state->rings[replay.ring];
        if (!ring->has_thread)
            continue;
        put_notice(&replay, &(struct notice){.kind = WIRE_THREAD, .fields = &ring->thread});
        if (ring->name.tid)
            put_notice(&replay, &(struct notice){.kind = WIRE_THREAD_NAME, .fields = &ring->name});
        put_stack(&replay, ring);
    }
}
