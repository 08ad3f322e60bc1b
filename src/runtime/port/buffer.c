// Recording with no link: a table of the live blocks and a ring of the last packets, for a debugger
// to read after a crash. That can come between any two instructions, so each change ends with the
// one store that makes it count.
#include "runtime/port/recording.h"
#include "runtime/port/registry.h"
#include "runtime/port/stacks.h"

#include <errno.h>
#include <stdatomic.h>

enum { LEAST_RING_BYTES = 1024, MOST_BYTES = 1 << 30 };

struct slot {
    struct port_buffer_block block;
    uintptr_t frames[MEMTRACE_PORT_KEPT_FRAMES];
};

static struct {
    struct port_sink sink;
    struct port_buffer_header *header;
    struct slot *slots;
    uint8_t *ring;
    uint32_t position;
    // No block lies further than this from its home, so a search may pass over empty slots, and a
    // free has nothing to move.
    uint32_t longest_probe;
} buffer;

static void publish(uint32_t *word, uint32_t value) {
    atomic_signal_fence(memory_order_seq_cst);
    *(volatile uint32_t *)word = value;
    atomic_signal_fence(memory_order_seq_cst);
}

static void write_to_ring(const uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        buffer.ring[buffer.position++] = bytes[i];
        if (buffer.position == buffer.header->ring_bytes)
            buffer.position = 0;
    }
    if (bytes[size - 1] == PORT_END)
        publish(&buffer.header->head, buffer.position);
}

static struct slot *slot_at(uint64_t address, uint32_t probe) {
    uint32_t home = ((uint32_t)address * 0x9e3779b1u) >> 4;
    return &buffer.slots[(home + probe) % buffer.header->block_count];
}

static void forget(uint32_t heap, uint64_t address) {
    for (uint32_t probe = 0; probe <= buffer.longest_probe; probe++) {
        struct port_buffer_block *block = &slot_at(address, probe)->block;
        if (block->heap == heap && block->address == address) {
            publish(&block->heap, 0);
            return;
        }
    }
}

static void forget_range(uint32_t heap, uint64_t first, uint64_t last) {
    for (uint32_t i = 0; i < buffer.header->block_count; i++) {
        struct port_buffer_block *block = &buffer.slots[i].block;
        if (block->heap == heap && block->address >= first && block->address <= last)
            publish(&block->heap, 0);
    }
}

static void remember(uint32_t heap, uint64_t address, uint64_t size, uint64_t ticks) {
    forget(heap, address);
    for (uint32_t probe = 0; probe < buffer.header->block_count && size <= UINT32_MAX; probe++) {
        struct slot *slot = slot_at(address, probe);
        if (slot->block.heap)
            continue;
        struct port_stack stack = stacks_last();
        *slot = (struct slot){
            .block = {.address = address, .ticks = ticks, .size_bytes = (uint32_t)size}};
        for (size_t i = 0; i < stack.count && i < MEMTRACE_PORT_KEPT_FRAMES; i++)
            slot->frames[i] = stack.frames[i];
        publish(&slot->block.heap, heap);
        if (probe > buffer.longest_probe)
            buffer.longest_probe = probe;
        return;
    }
    if (buffer.header->blocks_left_out < UINT32_MAX)
        buffer.header->blocks_left_out++;
}

static void keep(const struct port_call *call, uint64_t ticks) {
    publish(&buffer.header->head, buffer.position);
    uint64_t address = call->numbers[0], size = call->numbers[1];
    // Otherwise address 0 is a call that failed, or a realloc that only frees or only allocates.
    bool makes_block = address || registry_has_offsets(call->heap);
    if (call->kind == PORT_REALLOCATE && (makes_block || size == 0))
        forget(call->heap, call->numbers[2]);
    if ((call->kind == PORT_ALLOCATE || call->kind == PORT_REALLOCATE) && makes_block)
        remember(call->heap, address, size, ticks);
    else if (call->kind == PORT_FREE || call->kind == PORT_FREE_BARE)
        forget(call->heap, address);
    else if (call->kind == PORT_FREE_RANGE)
        forget_range(call->heap, call->numbers[0], call->numbers[1]);
    else if (call->kind == PORT_HEAP_DESTROY)
        forget_range(call->heap, 0, UINT64_MAX);
}

static int close_buffer(void) {
    return 0;
}

// The caller has the lock.
static int begin(void *memory, uint32_t size, unsigned flags) {
    if (buffer.header)
        buffer.header->check = ~buffer.header->check; // A dump is to have only one.
    memset(memory, 0, size);
    uint32_t ring_bytes = size / 4 > LEAST_RING_BYTES ? size / 4 : LEAST_RING_BYTES;
    struct port_buffer_header *header = memory;
    header->block_count = (uint32_t)((size - ring_bytes - sizeof *header) / sizeof(struct slot));
    header->block_bytes = sizeof(struct slot);
    header->pointer_bytes = sizeof(uintptr_t);
    header->ring_bytes = ring_bytes;
    header->check = port_buffer_check(header);
    memcpy(header->magic, PORT_BUFFER_MAGIC, sizeof header->magic);
    buffer.header = header;
    buffer.slots = (struct slot *)(void *)(header + 1);
    buffer.ring = (uint8_t *)(buffer.slots + header->block_count);
    buffer.position = buffer.longest_probe = 0;
    // The oldest packet is always lost, and a whole description has to be among the others.
    buffer.sink = (struct port_sink){.write = write_to_ring,
                                     .keep = keep,
                                     .close = close_buffer,
                                     .packet_bytes = ring_bytes / 8,
                                     .most_bytes_described = ring_bytes / 2};
    return recording_begin(&buffer.sink, flags);
}

int memtrace_port_start_buffer(void *memory, size_t size, unsigned flags) {
    if (!memory || size < MEMTRACE_PORT_LEAST_BUFFER_BYTES || size > MOST_BYTES ||
        !recording_knows_flags(flags))
        return EINVAL;
    size_t padding = (0 - (uintptr_t)memory) % sizeof(uint64_t);
    struct memtrace_port_thread *thread = recording_lock();
    if (!thread)
        return EBUSY;
    int failure = recording_sink()
                      ? EBUSY
                      : begin((char *)memory + padding, (uint32_t)(size - padding), flags);
    recording_unlock(thread);
    return failure;
}
