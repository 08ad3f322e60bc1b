#include "support/records.h"

#include "wire/records.h"

#include <string.h>

enum { MOST_RINGS = 6, HEAPS = 4, ADDRESSES = 96, MOST_DEPTH = 12, CODE_ADDR = 0x5000 };
enum { NUMBERS = 5 };

struct made_ring {
    uint64_t serial;
    uint32_t depth;
    // A realloc that has begun.
    bool is_reallocating, has_released;
    uint32_t heap;
    size_t old_place;
};

enum place_state { PLACE_IS_FREE, PLACE_IS_LIVE, PLACE_IS_MOVING };

struct maker {
    struct made_records *made;
    struct random random;
    uint64_t time_ns, last_serial;
    uint32_t ring_count, ring;
    uint64_t numbered_quarters; // Of the calls.
    struct made_ring rings[MOST_RINGS];
    uint8_t places[HEAPS][ADDRESSES];
    uint64_t sizes[HEAPS][ADDRESSES];
    uint8_t forms[HEAPS][ADDRESSES]; // In which each is to be freed.
    enum call_form form;             // Of the next record.
};

void made_records_free(struct made_records *made) {
    array_free(&made->records);
    array_free(&made->fields);
}

static uint64_t below(struct maker *maker, uint64_t limit) {
    return random_below(&maker->random, limit);
}

static uint64_t address_at(size_t place) {
    return 0x10000 + 48 * place;
}

static void put(struct maker *maker, uint64_t header, const uint64_t *words, size_t count) {
    struct made_records *made = maker->made;
    maker->time_ns += 1 + (below(maker, 50) ? below(maker, 700) : below(maker, 1000000));
    header = wire_header_in_form(header, maker->form);
    maker->form = FORM_PLAIN;
    array_push(&made->records,
               (struct made_record){.ring = maker->ring,
                                    .first_field = (uint32_t)made->fields.count,
                                    .header = header | wire_header(0, WIRE_HEADER_WORDS + count, 0),
                                    .time_ns = maker->time_ns});
    for (size_t i = 0; i < count; i++)
        array_push(&made->fields, words[i]);
}

#define PUT(maker, header, ...)                                                                    \
    put(maker, header, (uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__})))

static uint64_t header_of(enum wire_kind kind, uint32_t heap) {
    return wire_header_on_heap(wire_header(kind, 0, 0), heap);
}

static void put_with_stack(struct maker *maker, enum wire_kind kind, uint32_t heap,
                           struct wire_reallocate fields) {
    struct made_ring *ring = &maker->rings[maker->ring];
    uint64_t words[3 + MOST_DEPTH];
    memcpy(words, &fields, sizeof fields);
    size_t count = wire_layout_of(kind).field_words;
    if (wire_layout_of(kind).is_heap_call && below(maker, 4) < maker->numbered_quarters) {
        put(maker, wire_header_on_heap(wire_numbered_header(kind, below(maker, NUMBERS)), heap),
            words, count);
        return;
    }
    uint32_t keep = ring->depth - (uint32_t)below(maker, min_u64(ring->depth, 3) + 1);
    ring->depth = (uint32_t)min_u64(keep + below(maker, 4), MOST_DEPTH);
    for (uint32_t depth = keep; depth < ring->depth; depth++)
        words[count++] = CODE_ADDR + 16 * (1 + below(maker, 2));
    put(maker, wire_header_on_heap(wire_header(kind, 0, keep), heap), words, count);
}

static void start_thread(struct maker *maker, uint64_t serial) {
    maker->rings[maker->ring] = (struct made_ring){.serial = serial};
    PUT(maker, WIRE_THREAD, serial, 100 + serial);
}

// ADDRESSES if there is none. Low places come up most, so that some blocks live long.
static size_t find_place(struct maker *maker, uint32_t heap, enum place_state state) {
    size_t place = below(maker, 1 + below(maker, ADDRESSES));
    for (size_t tried = 0; tried < ADDRESSES; tried++, place = (place + 1) % ADDRESSES)
        if (maker->places[heap][place] == state)
            return place;
    return ADDRESSES;
}

static void allocate_at(struct maker *maker, uint32_t heap, size_t place) {
    maker->places[heap][place] = PLACE_IS_LIVE;
    maker->sizes[heap][place] = below(maker, 48);
    maker->form = below(maker, 4) ? FORM_PLAIN : (enum call_form)below(maker, FORM_COUNT);
    maker->forms[heap][place] = maker->form == FORM_ZEROED ? FORM_PLAIN : (uint8_t)maker->form;
    put_with_stack(maker, below(maker, 9) ? WIRE_ALLOCATE : WIRE_ALLOCATE_ALIGNED, heap,
                   (struct wire_reallocate){.address = address_at(place),
                                            .size_bytes = maker->sizes[heap][place],
                                            .old_address = UINT64_C(16) << below(maker, 2)});
}

static void free_at(struct maker *maker, uint32_t heap, size_t place) {
    maker->places[heap][place] = PLACE_IS_FREE;
    maker->form = maker->forms[heap][place];
    if (below(maker, 8))
        put_with_stack(maker, WIRE_FREE, heap,
                       (struct wire_reallocate){.address = address_at(place)});
    else
        PUT(maker, header_of(WIRE_FREE_BARE, heap), address_at(place));
}

static void begin_realloc(struct maker *maker, uint32_t heap, size_t place) {
    struct made_ring *ring = &maker->rings[maker->ring];
    maker->places[heap][place] = PLACE_IS_MOVING;
    ring->is_reallocating = true;
    ring->has_released = false;
    ring->heap = heap;
    ring->old_place = place;
    put_with_stack(maker, WIRE_REALLOCATE_BEGIN, heap,
                   (struct wire_reallocate){.address = address_at(place)});
}

static void end_realloc(struct maker *maker) {
    struct made_ring *ring = &maker->rings[maker->ring];
    uint32_t heap = ring->heap;
    uint64_t size = maker->sizes[heap][ring->old_place] + below(maker, 8);
    if (!ring->has_released)
        maker->places[heap][ring->old_place] = PLACE_IS_FREE;
    size_t place = !ring->has_released && below(maker, 2) ? ring->old_place
                                                          : find_place(maker, heap, PLACE_IS_FREE);
    ring->is_reallocating = false;
    if (place == ADDRESSES)
        return;
    maker->places[heap][place] = PLACE_IS_LIVE;
    maker->forms[heap][place] = FORM_PLAIN;
    maker->sizes[heap][place] = size - (size != 0);
    put_with_stack(maker, WIRE_REALLOCATE, heap,
                   (struct wire_reallocate){.address = address_at(place),
                                            .size_bytes = maker->sizes[heap][place],
                                            .old_address = address_at(ring->old_place)});
}

static void put_notice(struct maker *maker) {
    uint64_t token = 1 + below(maker, 3), letter = 'a' + below(maker, 26);
    switch (below(maker, 8)) {
    case 0:
        PUT(maker, WIRE_SCOPE_ENTER, token, 0, 'k' | ('0' + token) << 16);
        break;
    case 1:
        PUT(maker, WIRE_SCOPE, below(maker, 4));
        break;
    case 2:
        PUT(maker, WIRE_MARK, letter);
        break;
    case 3:
        PUT(maker, WIRE_GAME_FRAME, token);
        break;
    case 4:
        put_with_stack(maker, WIRE_STACK, 0, (struct wire_reallocate){0});
        PUT(maker, wire_header(WIRE_MAP, 0, 1), token << 20, 4096, MAPPING_ANONYMOUS);
        break;
    case 5:
        PUT(maker, WIRE_CODE_LOAD, CODE_ADDR, 0x100, 'j' | letter << 16);
        break;
    case 6:
        PUT(maker, WIRE_COMMIT, token << 20, 4096);
        break;
    default:
        start_thread(maker, ++maker->last_serial);
        break;
    }
}

static void take_address_of_realloc(struct maker *maker) {
    for (struct made_ring *other = maker->rings; other < maker->rings + maker->ring_count; other++)
        if (other->is_reallocating && !other->has_released) {
            other->has_released = true;
            allocate_at(maker, other->heap, other->old_place);
            return;
        }
}

static void put_oddity(struct maker *maker, uint32_t heap) {
    size_t live = find_place(maker, heap, PLACE_IS_LIVE),
           vacant = find_place(maker, heap, PLACE_IS_FREE);
    uint64_t kind = below(maker, 12);
    if (kind == 0 && live < ADDRESSES) {
        allocate_at(maker, heap, live);
    } else if (kind == 1 && vacant < ADDRESSES) {
        free_at(maker, heap, vacant);
    } else if (kind == 2 && live < ADDRESSES) {
        maker->places[heap][live] = PLACE_IS_FREE;
        PUT(maker, header_of(WIRE_FREE_RANGE, heap), address_at(live), address_at(live));
    } else if (kind == 3) {
        put_with_stack(maker, WIRE_ALLOCATE, heap, (struct wire_reallocate){.size_bytes = 9});
    } else if (kind == 4) {
        put_with_stack(maker, WIRE_ALLOCATE, HEAPS + 1,
                       (struct wire_reallocate){.address = maker->time_ns});
    } else if (kind == 5) { // As for a signal handler.
        start_thread(maker, maker->rings[below(maker, maker->ring_count)].serial);
    } else if (kind == 7 && live < ADDRESSES) {
        maker->forms[heap][live] ^= FORM_OPERATOR;
    } else if (kind == 6) {
        PUT(maker, WIRE_FORK, maker->time_ns, 0);
    } else {
        take_address_of_realloc(maker);
    }
}

void made_records_generate(struct made_records *made, uint64_t seed, size_t count,
                           uint64_t oddity_period) {
    struct maker state = {.made = made, .random = {seed}}, *maker = &state;
    maker->ring_count = 1 + (uint32_t)below(maker, MOST_RINGS);
    for (maker->ring = 0; maker->ring < maker->ring_count; maker->ring++)
        start_thread(maker, ++maker->last_serial);
    maker->ring = 0;
    PUT(maker, header_of(WIRE_HEAP_CREATE, 1), WIRE_PARENT_MALLOC, 0, 'n');
    PUT(maker, header_of(WIRE_HEAP_CREATE, 2), WIRE_PARENT_NONE, 0, 't');
    PUT(maker, header_of(WIRE_HEAP_CREATE, 3), WIRE_PARENT_INFERRED, 0, 'i');
    uint64_t heap_count = 1 + below(maker, HEAPS), switch_period = 1 + below(maker, 8);
    maker->numbered_quarters = below(maker, 5);
    while (made->records.count < count) {
        if (!below(maker, switch_period))
            maker->ring = (uint32_t)below(maker, maker->ring_count);
        if (maker->numbered_quarters && !below(maker, 8))
            put_with_stack(maker, WIRE_STACK_NUMBER, 0,
                           (struct wire_reallocate){.address = below(maker, NUMBERS)});
        uint32_t heap = (uint32_t)below(maker, heap_count);
        uint64_t choice = below(maker, 20);
        size_t place = find_place(maker, heap, choice < 8 ? PLACE_IS_FREE : PLACE_IS_LIVE);
        if (maker->rings[maker->ring].is_reallocating)
            end_realloc(maker);
        else if (oddity_period && !below(maker, oddity_period))
            put_oddity(maker, heap);
        else if (choice == 19 || place == ADDRESSES)
            put_notice(maker);
        else if (choice < 8)
            allocate_at(maker, heap, place);
        else if (choice < 15 || maker->forms[heap][place] != FORM_PLAIN)
            free_at(maker, heap, place);
        else
            begin_realloc(maker, heap, place);
    }
}
