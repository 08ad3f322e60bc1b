/* All that memtrace needs of a target that it does not know, such as a microcontroller or a
 * console.
 *
 * Define these functions, and compile the port's sources with MEMTRACE_PORT defined. Then the whole
 * of <memtrace/memtrace.h> works, with no thread of its own and no heap. None of them may allocate
 * from a heap that is reported. Failures are errno values.
 */
#ifndef MEMTRACE_PORT_H
#define MEMTRACE_PORT_H

#include "memtrace.h"

#include <stddef.h>
#include <stdint.h>

/* To change one of these, define it for all of the port's sources. Defining MEMTRACE_PORT_SMALL
 * chooses the second default of each, and the port then needs under 2 KiB of RAM. */
#ifdef MEMTRACE_PORT_SMALL
#define MEMTRACE_PORT_DEFAULT(usual, small) (small)
#else
#define MEMTRACE_PORT_DEFAULT(usual, small) (usual)
#endif

#ifndef MEMTRACE_PORT_PLATFORM /* What traces call the target. */
#define MEMTRACE_PORT_PLATFORM "port"
#endif
#ifndef MEMTRACE_PORT_BUFFER_BYTES /* Sent when full, or by the first event 0.1 s later. */
#define MEMTRACE_PORT_BUFFER_BYTES MEMTRACE_PORT_DEFAULT(2048, 512)
#endif
#ifndef MEMTRACE_PORT_FRAMES /* A deeper stack loses its outer frames. From 1 to 500. */
#define MEMTRACE_PORT_FRAMES MEMTRACE_PORT_DEFAULT(32, 4)
#endif
#ifndef MEMTRACE_PORT_SCRIPT_FRAMES /* The same for a script's. From 1 to 500. */
#define MEMTRACE_PORT_SCRIPT_FRAMES MEMTRACE_PORT_DEFAULT(16, 1)
#endif
#ifndef MEMTRACE_PORT_KEPT_FRAMES /* The same for the older blocks in a buffer. At least 1. */
#define MEMTRACE_PORT_KEPT_FRAMES MEMTRACE_PORT_DEFAULT(4, 2)
#endif
#ifndef MEMTRACE_PORT_DEFERRED_CALLS /* Of interrupts, during one call. A power of two. */
#define MEMTRACE_PORT_DEFERRED_CALLS MEMTRACE_PORT_DEFAULT(32, 8)
#endif
#ifndef MEMTRACE_PORT_TEXT_BYTES /* Longer names, scopes and marks are cut. */
#define MEMTRACE_PORT_TEXT_BYTES MEMTRACE_PORT_DEFAULT(256, 48)
#endif
#ifndef MEMTRACE_PORT_REGISTRY_BYTES /* 24 for each heap and core, and more for names. */
#define MEMTRACE_PORT_REGISTRY_BYTES MEMTRACE_PORT_DEFAULT(4096, 240)
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A clock. It may be coarse, since the lock gives events their order. */
uint64_t memtrace_port_clock_ns(void);

/* One lock for all threads, which is held while sending. With one thread it may do nothing, even if
 * interrupts allocate. Only an interrupt that it lets through takes it a second time. */
void memtrace_port_lock(void);
void memtrace_port_unlock(void);

/* Thread-local: the calling thread's own, which starts as zeros but for the id and the name. */
struct memtrace_port_thread {
    uint32_t id;
    char name[16];
    uint64_t state[3];
};
struct memtrace_port_thread *memtrace_port_thread(void);

/* Return addresses, innermost first; memtrace takes its own off. Returns how many, which may be 0.
 * A last one of MEMTRACE_PORT_STACK_CUT says that the stack goes on, unseen. */
size_t memtrace_port_stack(uintptr_t *frames, size_t capacity);
#define MEMTRACE_PORT_STACK_CUT 1u

/* Sending: to a file if `port` is 0, and otherwise over TCP. A serial line will do for either, and
 * may carry a log too. A send returns when it has taken all the bytes. */
int memtrace_port_open(const char *path_or_host, int port);
int memtrace_port_send(const void *bytes, size_t size);
int memtrace_port_close(void);

/* Optional, for memtrace_start_socket() during a recording to a file. Connects, sends the file and
 * then MEMTRACE_PORT_STORE_REQUEST, waits for the line "stored", deletes the file, and makes the
 * connection the link. After a failure, all is as it was. Without this function the file stays, and
 * the collector gets what follows it. */
int memtrace_port_hand_over(const char *host, int port);
#define MEMTRACE_PORT_STORE_REQUEST "\xf8?\xf9"

/* The ELF files of the code, the program's first, so that frames get names. */
struct memtrace_port_module {
    const char *path;
    uintptr_t start, end;
    uintptr_t bias; /* Address in memory less address in the file. */
    const void *build_id;
    size_t build_id_size;
};
/* Fills in a zeroed one, or returns 0 after the last. It is asked as a recording starts, and again
 * from time to time, for a reader that joins late. */
int memtrace_port_module(size_t index, struct memtrace_port_module *module);

/* The rest are not to be defined: a port adds them to the API. */

/* Records with no link. This memory then holds the live blocks and the last events, and
 * `memtrace import` finds it in a dump of RAM. Returns 0, or an errno value. */
int memtrace_port_start_buffer(void *memory, size_t size, unsigned flags);
#define MEMTRACE_PORT_LEAST_BUFFER_BYTES 2048

/* For an allocator's hooks: the block's stack starts at the return address `caller`, so that it has
 * the allocator's caller even with no unwinder. */
void memtrace_port_allocate_from(const void *caller, memtrace_heap heap, const void *address,
                                 size_t size);
void memtrace_port_reallocate_from(const void *caller, memtrace_heap heap, const void *old_address,
                                   const void *address, size_t size);
void memtrace_port_free_from(const void *caller, memtrace_heap heap, const void *address);

#ifdef __cplusplus
}
#endif

#if !MEMTRACE_ENABLE
#define memtrace_port_start_buffer(...)                                                            \
    memtrace_nothing(sizeof(memtrace_port_start_buffer(__VA_ARGS__)))
#define memtrace_port_allocate_from(...) MEMTRACE_OMIT(memtrace_port_allocate_from(__VA_ARGS__))
#define memtrace_port_reallocate_from(...) MEMTRACE_OMIT(memtrace_port_reallocate_from(__VA_ARGS__))
#define memtrace_port_free_from(...) MEMTRACE_OMIT(memtrace_port_free_from(__VA_ARGS__))
#endif

#endif
