#include "runtime/send/ledger.h"

#include "wire/system.h"

#include <string.h>

enum { STANDING_FIELDS = 2 };

void ledger_clear(struct ledger *ledger) {
    standing_clear(&ledger->standing);
    for (uint32_t ring = 0; ring < ledger->ring_count; ring++)
        ledger->rings[ring].has_thread = false;
}

static bool start_thread(struct ledger *ledger, uint32_t index, const uint64_t *fields) {
    struct ledger_ring *ring = &ledger->rings[index];
    if (!ring->frames && !(ring->frames = system_map((WIRE_MAX_FRAMES + 1) * sizeof *fields)))
        return false;
    *ring = (struct ledger_ring){ring->frames, 0, true, {fields[0], fields[1]}};
    ledger->ring_count = index < ledger->ring_count ? ledger->ring_count : index + 1;
    return true;
}

static void name_thread(struct ledger *ledger, const uint64_t *fields) {
    struct wire_thread_name name;
    memcpy(&name, fields, sizeof name);
    for (struct ledger_ring *ring = ledger->rings; ring < ledger->rings + ledger->ring_count;
         ring++)
        if (ring->thread.tid == name.tid && !(name.is_initial && ring->name.tid))
            ring->name = name;
}

bool ledger_follow_notice(struct ledger *ledger, uint32_t ring, uint64_t header,
                          const uint64_t *fields) {
    enum wire_kind kind = wire_header_kind(header);
    size_t count = wire_header_words(header) - WIRE_HEADER_WORDS;
    if (kind == WIRE_THREAD)
        return count * sizeof *fields >= sizeof(struct wire_thread) &&
               start_thread(ledger, ring, fields);
    if (kind == WIRE_THREAD_NAME && count * sizeof *fields >= sizeof(struct wire_thread_name))
        name_thread(ledger, fields);
    struct standing_record record = {kind,
                                     wire_header_heap(header),
                                     {count > 0 ? fields[0] : 0, count > 1 ? fields[1] : 0},
                                     (const char *)(fields + STANDING_FIELDS),
                                     count > 2 ? (count - STANDING_FIELDS) * sizeof *fields : 0};
    standing_apply(&ledger->standing, &record);
    return count <= WIRE_MAX_WORDS;
}

struct replay {
    record_sink *sink;
    void *context;
    uint64_t time_ns;
};

static void put(const struct replay *replay, uint32_t ring, uint64_t tag, const void *fields,
                size_t size_bytes) {
    replay->sink(replay->context, ring,
                 tag | wire_header(0, WIRE_HEADER_WORDS + size_bytes / sizeof(uint64_t), 0), fields,
                 replay->time_ns);
}

static void put_standing(void *context, const struct standing_record *record) {
    uint64_t words[STANDING_FIELDS + WIRE_MAX_WORDS] = {record->fields[0], record->fields[1]};
    size_t rest_bytes =
        record->rest_bytes < WIRE_MAX_WORDS * sizeof *words ? record->rest_bytes : 0;
    if (rest_bytes)
        memcpy(words + STANDING_FIELDS, record->rest, rest_bytes);
    put(context, 0, record->kind | (uint64_t)record->heap << WIRE_HEAP_SHIFT, words,
        sizeof record->fields + rest_bytes);
}

void ledger_replay(const struct ledger *ledger, record_sink *sink, void *context,
                   uint64_t time_ns) {
    struct replay replay = {sink, context, time_ns};
    standing_each(&ledger->standing, put_standing, &replay);
    for (uint32_t index = 0; index < ledger->ring_count; index++) {
        const struct ledger_ring *ring = &ledger->rings[index];
        if (!ring->has_thread)
            continue;
        put(&replay, index, WIRE_THREAD, &ring->thread, sizeof ring->thread);
        if (ring->name.tid)
            put(&replay, index, WIRE_THREAD_NAME, &ring->name, sizeof ring->name);
        for (uint32_t keep = 0; keep < ring->depth; keep += WIRE_MAX_PUSH) {
            uint32_t count =
                ring->depth - keep < WIRE_MAX_PUSH ? ring->depth - keep : WIRE_MAX_PUSH;
            put(&replay, index, wire_header(WIRE_STACK, 0, keep), ring->frames + keep,
                count * sizeof *ring->frames);
        }
    }
}
