#include "runtime/api/calls.h"

#include "runtime/api/recording.h"

#include <stdatomic.h>
#include <string.h>

static uint32_t heap_number(uint32_t heap) {
    return heap && heap < WIRE_NO_SUCH_HEAP ? heap : WIRE_NO_SUCH_HEAP;
}

static void allocate(uint32_t heap, uint64_t address, uint64_t size) {
    if (session_is_recording())
        events_heap_allocate(CALLER(), heap_number(heap), address, size);
}

static void reallocate(uint32_t heap, uint64_t old_address, uint64_t address, uint64_t size) {
    if (session_is_recording())
        events_heap_reallocate(CALLER(), heap_number(heap), address, size, old_address);
}

static void free_block(uint32_t heap, uint64_t address) {
    if (session_is_recording())
        events_heap_free(CALLER(), heap_number(heap), address);
}

void calls_release_range(struct caller caller, uint32_t heap, uint64_t first, uint64_t last) {
    notice_send(thread_current(), &(struct notice){WIRE_FREE_RANGE,
                                                   RECORD_MAY_DROP,
                                                   heap_number(heap),
                                                   2,
                                                   {first, last},
                                                   .caller = caller});
}

static void free_range(uint32_t heap, uint64_t address, uint64_t size) {
    uint64_t last = address + size - 1;
    if (session_is_recording() && size)
        calls_release_range(CALLER(), heap, address, last < address ? UINT64_MAX : last);
}

static void heap_reset(uint32_t heap) {
    if (session_is_recording())
        calls_release_range(CALLER(), heap, 0, UINT64_MAX);
}

uint32_t calls_create_heap(struct caller caller, const char *name, uint32_t parent,
                           unsigned flags) {
    static _Atomic uint32_t last_heap;
    uint32_t heap =
        atomic_load(&last_heap) < WIRE_NO_SUCH_HEAP ? atomic_fetch_add(&last_heap, 1) + 1 : 0;
    if (heap_number(heap) != WIRE_NO_SUCH_HEAP)
        registry_change(&(struct notice){WIRE_HEAP_CREATE,
                                         RECORD_REQUIRED,
                                         heap,
                                         2,
                                         {parent, flags},
                                         {text_of(name, WIRE_MAX_TEXT)},
                                         caller});
    return heap_number(heap);
}

static uint32_t heap_create(const char *name, uint32_t parent, unsigned flags) {
    return calls_create_heap(CALLER(), name, parent, flags & WIRE_HEAP_IS_OFFSETS);
}

void calls_destroy_heap(struct caller caller, uint32_t heap) {
    registry_change(
        &(struct notice){WIRE_HEAP_DESTROY, RECORD_REQUIRED, heap_number(heap), .caller = caller});
}

static void heap_destroy(uint32_t heap) {
    calls_destroy_heap(CALLER(), heap);
}

static void add_core(uint32_t heap, uint64_t address, uint64_t size) {
    registry_change(&(struct notice){
        WIRE_CORE_ADD, RECORD_REQUIRED, heap_number(heap), 2, {address, size}, .caller = CALLER()});
}

static void remove_core(uint32_t heap, uint64_t address, uint64_t size) {
    registry_change(
        &(struct notice){WIRE_CORE_REMOVE, RECORD_REQUIRED, heap_number(heap), 2, {address, size}});
}

static void reserve(uint64_t address, uint64_t size, const char *name) {
    if (address)
        registry_change(&(struct notice){WIRE_RESERVE,
                                         .field_count = 2,
                                         {address, size},
                                         {text_of(name, WIRE_MAX_TEXT)},
                                         CALLER()});
}

static void release(uint64_t address) {
    if (address)
        registry_change(
            &(struct notice){WIRE_RELEASE, .field_count = 1, {address}, .caller = CALLER()});
}

static void commit(uint64_t address, uint64_t size) {
    registry_change(&(struct notice){WIRE_COMMIT, .field_count = 2, {address, size}});
}

static void decommit(uint64_t address, uint64_t size) {
    registry_change(&(struct notice){WIRE_DECOMMIT, .field_count = 2, {address, size}});
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
    hash = (hash ^ hash >> 32) * 0xbf58476d1ce4e5b9u;
    return hash ^ hash >> 29;
}

static uint64_t mix_text(uint64_t hash, struct text text) {
    uint64_t word;
    size_t done = 0;
    for (; done + sizeof word <= text.length; done += sizeof word) {
        memcpy(&word, text.start + done, sizeof word);
        hash = mix(hash, word);
    }
    for (word = text.length & 0xff; done < text.length; done++)
        word = word << 8 | (unsigned char)text.start[done];
    return mix(mix(hash, word), text.length);
}

// A token is a hash of the whole chain, so the program keeps no table however many there are. The
// texts go along every time, which lets the reader tell if two chains ever share one.
static uint64_t scope_enter(const char *kind, const char *text) {
    struct thread *thread = thread_current();
    if (!thread)
        return 0;
    uint64_t outer = thread->scope;
    struct text kind_text = text_of(kind, WIRE_MAX_SCOPE_KIND),
                own_text = text_of(text, WIRE_MAX_TEXT);
    uint64_t token = mix_text(mix_text(outer, kind_text), own_text);
    token += token == 0;
    notice_send(thread,
                &(struct notice){
                    WIRE_SCOPE_ENTER, .field_count = 2, {token, outer}, {kind_text, own_text}});
    thread->scope = token;
    return outer;
}

static uint64_t scopes_save(void) {
    const struct thread *thread = thread_current();
    return thread ? thread->scope : 0;
}

static void scopes_restore(uint64_t scopes) {
    struct thread *thread = thread_current();
    if (thread)
        thread->scope = scopes;
}

static void mark(const char *label) {
    if (!session_is_recording())
        return;
    session_sample_for_mark();
    notice_send(thread_current(), &(struct notice){WIRE_MARK, RECORD_REQUIRED,
                                                   .texts = {text_of(label, WIRE_MAX_TEXT)}});
}

static void frame(void) {
    if (session_is_recording())
        notice_send(thread_current(),
                    &(struct notice){WIRE_FRAME, .field_count = 1, {session_begin_frame()}});
}

static int is_recording(void) {
    return session_is_recording();
}

const struct runtime_calls memtrace_runtime_calls = {
    .size_bytes = sizeof(struct runtime_calls),
    .allocate = allocate,
    .reallocate = reallocate,
    .free = free_block,
    .free_range = free_range,
    .heap_create = heap_create,
    .heap_destroy = heap_destroy,
    .heap_reset = heap_reset,
    .add_core = add_core,
    .remove_core = remove_core,
    .reserve = reserve,
    .release = release,
    .commit = commit,
    .decommit = decommit,
    .scope_enter = scope_enter,
    .scopes_save = scopes_save,
    .scopes_restore = scopes_restore,
    .mark = mark,
    .frame = frame,
    .is_recording = is_recording,
    .start_file = sender_start_file,
    .flush = sender_flush,
    .shutdown = sender_shutdown,
    .start_socket = sender_start_socket,
    .snapshot = session_snapshot,
    .set_paused = session_set_paused,
    .attach = RECORDING_ATTACH,
};
