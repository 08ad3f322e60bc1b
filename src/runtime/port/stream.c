#include "runtime/port/stream.h"

#include "runtime/port/scripts.h"
#include "runtime/send/packer.h"

#include <memtrace/version.h>

enum { SEND_EVERY_NS = 100000000, MOST_OWN_FRAMES = 8, WORD_BYTES = sizeof(uint64_t) };

_Static_assert(sizeof(struct thread) <= sizeof((struct memtrace_port_thread *)0)->state, "it fits");
_Static_assert(MEMTRACE_PORT_FRAMES < WIRE_MAX_PUSH, "a stack fits one record");

// What the reader knows of the thread that has a ring.
struct ring {
    uint32_t serial, depth;
    uint64_t scope;
    char name[WIRE_NAME_BYTES];
    uintptr_t frames[MEMTRACE_PORT_FRAMES + 1]; // Outermost first.
};

static struct packer packer;
static struct ring rings[MEMTRACE_PORT_THREADS];
static uint64_t start_ns, now_ns, sent_at_ns;
static int failure;
static const struct ring *mixed_ring; // The one whose stack is the last with script frames.

// The record that is being built.
static uint64_t words[PACKER_MOST_WORDS];
static size_t size_bytes;

static void send_bytes(const void *bytes, size_t size) {
    failure = failure ? failure : memtrace_port_send(bytes, size);
}

int stream_failure(void) {
    return failure;
}

int stream_flush(void) {
    if (!packer_is_empty(&packer))
        send_bytes(packer.packet, packer_end_packet(&packer));
    sent_at_ns = now_ns;
    return failure;
}

static void add_bytes(const void *bytes, size_t count) {
    memcpy((char *)words + size_bytes, bytes, count);
    size_bytes += count;
}

static void add_text(struct text text) {
    if (!text.start)
        return;
    if (text.length >= MEMTRACE_PORT_TEXT_BYTES)
        text = text_of(text.start, MEMTRACE_PORT_TEXT_BYTES - 1);
    add_bytes(text.start, text.length);
    add_bytes("", 1);
}

static void end_record(uint32_t ring, enum wire_kind kind, uint32_t heap, uint32_t keep) {
    while (size_bytes % WORD_BYTES)
        add_bytes("", 1);
    uint64_t header = wire_header(kind, WIRE_HEADER_WORDS + size_bytes / WORD_BYTES, keep);
    packer_add(&packer, ring, wire_header_on_heap(header, heap), words, now_ns);
    size_bytes = 0;
    if (packer_is_full(&packer) || now_ns - sent_at_ns >= SEND_EVERY_NS)
        stream_flush();
}

// Gives the thread a ring, if it has none, and brings its name up to date.
static struct ring *ring_of(struct memtrace_port_thread *thread) {
    static uint32_t last_serial, rings_given;
    struct thread *state = state_of(thread);
    bool is_new = !state->serial || rings[state->ring].serial != state->serial;
    if (is_new) {
        state->serial = state->serial ? state->serial : ++last_serial;
        state->ring = (uint16_t)(rings_given++ % MEMTRACE_PORT_THREADS);
        rings[state->ring] = (struct ring){.serial = state->serial};
        mixed_ring = NULL;
        struct wire_thread started = {.serial = state->serial, .tid = thread->id};
        add_bytes(&started, sizeof started);
        end_record(state->ring, WIRE_THREAD, 0, 0);
    }
    struct ring *ring = &rings[state->ring];
    if (is_new || memcmp(ring->name, thread->name, sizeof ring->name) != 0) {
        memcpy(ring->name, thread->name, sizeof ring->name);
        struct wire_thread_name naming = {.tid = thread->id};
        memcpy(naming.name, ring->name, sizeof naming.name);
        add_bytes(&naming, sizeof naming);
        end_record(state->ring, WIRE_THREAD_NAME, 0, 0);
    }
    return ring;
}

static struct port_stack take_native_stack(struct caller caller) {
    static uintptr_t found[MOST_OWN_FRAMES + MEMTRACE_PORT_FRAMES + 1];
    size_t count = memtrace_port_stack(found, sizeof found / sizeof *found), first = 0;
    while (first < count && first <= MOST_OWN_FRAMES && found[first] != caller.return_addr)
        first++;
    if (first == count || first > MOST_OWN_FRAMES) {
        first = 0;
        found[0] = caller.return_addr;
        found[1] = WIRE_FRAME_CUT;
        count = 2;
    } else if (count - first > MEMTRACE_PORT_FRAMES) {
        count = first + MEMTRACE_PORT_FRAMES + 1;
        found[count - 1] = WIRE_FRAME_CUT;
    }
    return (struct port_stack){.frames = found + first, .count = count - first};
}

static void define_function(const struct notice *notice) {
    add_bytes(notice->fields, wire_field_bytes(notice->kind));
    for (size_t i = 0; i < NOTICE_MOST_TEXTS; i++)
        add_text(notice->texts[i]);
    end_record(packer.ring, notice->kind, 0, 0);
}

// These three add the frames that differ from the ring's last stack, and return how many are kept.
static uint32_t add_mixed_stack(struct ring *ring, struct port_mixed_stack stack) {
    uint32_t keep = ring == mixed_ring ? stack.keep : 0;
    add_bytes(stack.frames + keep, (stack.count - keep) * sizeof *stack.frames);
    mixed_ring = ring;
    ring->depth = 0;
    return keep;
}

static uint32_t add_native_stack(struct ring *ring, struct port_stack stack) {
    size_t left = stack.count;
    uint32_t keep = 0;
    for (; left && keep < ring->depth && ring->frames[keep] == stack.frames[left - 1]; left--)
        keep++;
    for (ring->depth = keep; left; left--) {
        uint64_t frame = stack.frames[left - 1];
        ring->frames[ring->depth++] = stack.frames[left - 1];
        add_bytes(&frame, sizeof frame);
    }
    if (ring == mixed_ring)
        mixed_ring = NULL;
    return keep;
}

static uint32_t add_stack(struct ring *ring, struct port_stack native,
                          struct port_mixed_stack mixed) {
    return mixed.count ? add_mixed_stack(ring, mixed) : add_native_stack(ring, native);
}

void stream_put(struct memtrace_port_thread *thread, struct caller caller,
                const struct notice *notice) {
    uint64_t clock_ns = memtrace_port_clock_ns();
    now_ns = clock_ns > start_ns + now_ns ? clock_ns - start_ns : now_ns;
    struct ring *ring = thread ? ring_of(thread) : NULL;
    uint32_t index = ring ? (uint32_t)(ring - rings) : packer.ring, keep = 0;
    bool has_stack = ring && caller.return_addr;
    bool is_block = wire_layout_of(notice->kind).is_heap_call;
    struct port_stack native = {0};
    struct port_mixed_stack mixed = {0};
    if (has_stack) {
        native = take_native_stack(caller);
        mixed = port_scripts_mix(native, define_function);
    }
    if (has_stack && is_block && ring->scope != state_of(thread)->scope) {
        ring->scope = state_of(thread)->scope;
        add_bytes(&(struct wire_scope){.token = ring->scope}, sizeof(struct wire_scope));
        end_record(index, WIRE_SCOPE, 0, 0);
    } else if (has_stack && !is_block) {
        end_record(index, WIRE_STACK, 0, add_stack(ring, native, mixed));
        keep = 1;
    }
    if (notice->fields)
        add_bytes(notice->fields, wire_field_bytes(notice->kind));
    if (has_stack && is_block)
        keep = add_stack(ring, native, mixed);
    add_text(notice->texts[0]);
    add_text(notice->texts[1]);
    end_record(index, notice->kind, notice->heap, keep);
    if (ring && notice->kind == WIRE_SCOPE_ENTER)
        ring->scope = ((const struct wire_scope_enter *)notice->fields)->token;
}

static void put_run(void) {
    struct memtrace_port_module program = {0};
    bool has_program = memtrace_port_module(0, &program);
    struct wire_run run = {.pointer_bytes = sizeof(void *), .argument_count = has_program};
    add_bytes(&run, sizeof run);
    add_text(text_of(MEMTRACE_PORT_PLATFORM, WIRE_NAME_BYTES * 2));
    add_text(text_of("", 1));
    add_text(text_of("memtrace " MEMTRACE_VERSION, WIRE_MAX_TEXT));
    add_text(text_of(has_program ? program.path : "", WIRE_MAX_TEXT));
    end_record(0, WIRE_RUN, 0, 0);
}

static bool put_module(size_t index) {
    struct memtrace_port_module module = {0};
    if (!memtrace_port_module(index, &module))
        return false;
    size_t id_bytes = module.build_id_size <= WIRE_MAX_BUILD_ID ? module.build_id_size : 0;
    struct wire_module fields = {.start_addr = module.start,
                                 .end_addr = module.end,
                                 .load_bias = module.bias,
                                 .build_id_size = id_bytes};
    if (id_bytes)
        memcpy(fields.build_id, module.build_id, id_bytes);
    add_bytes(&fields, sizeof fields);
    add_text(text_of(module.path, WIRE_MAX_TEXT));
    end_record(0, WIRE_MODULE_LOAD, 0, 0);
    return true;
}

static void put_live(void *unused, const struct notice *notice) {
    (void)unused;
    stream_put(NULL, NO_CALLER, notice);
}

void stream_begin(const struct live_state *state) {
    uint8_t header[RAW_HEADER_BYTES];
    packer_start(&packer, header);
    memset(rings, 0, sizeof rings);
    port_scripts_forget();
    start_ns = memtrace_port_clock_ns();
    now_ns = sent_at_ns = 0;
    failure = 0;
    send_bytes(header, sizeof header);
    put_run();
    for (size_t index = 0; put_module(index);)
        index++;
    live_state_each(state, put_live, NULL);
    stream_flush();
}
