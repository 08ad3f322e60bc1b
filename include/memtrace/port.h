/* All that memtrace needs of a target that it does not know, such as a console or an RTOS.
 *
 * Define these functions, and compile the port's sources with MEMTRACE_PORT defined. Then the whole
 * of <memtrace/memtrace.h> works, with no thread of its own, no heap, and about 20 KiB of static
 * memory. None of them may allocate from a heap that is reported. Failures are errno values.
 */
#ifndef MEMTRACE_PORT_H
#define MEMTRACE_PORT_H

#include <stddef.h>
#include <stdint.h>

/* To change one of these, define it for all of the port's sources. */
#ifndef MEMTRACE_PORT_PLATFORM
#define MEMTRACE_PORT_PLATFORM "port" /* What traces call the target. */
#endif
#ifndef MEMTRACE_PORT_BUFFER_BYTES
#define MEMTRACE_PORT_BUFFER_BYTES 4096 /* Sent when full, or by the first event 0.1 s later. */
#endif
#ifndef MEMTRACE_PORT_FRAMES
#define MEMTRACE_PORT_FRAMES 32 /* A deeper stack loses its outer frames. At most 500. */
#endif
#ifndef MEMTRACE_PORT_SCRIPT_FRAMES
#define MEMTRACE_PORT_SCRIPT_FRAMES 16 /* The same for a script's. From 1 to 500. */
#endif
#ifndef MEMTRACE_PORT_THREADS
#define MEMTRACE_PORT_THREADS 16 /* More take turns, and are then counted more than once. */
#endif
#ifndef MEMTRACE_PORT_TEXT_BYTES
#define MEMTRACE_PORT_TEXT_BYTES 256 /* Longer names, scopes and marks are cut. */
#endif
#ifndef MEMTRACE_PORT_REGISTRY_BYTES
#define MEMTRACE_PORT_REGISTRY_BYTES 4096 /* For heaps that are older than a recording. */
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A clock. It may be coarse, since the lock gives events their order. */
uint64_t memtrace_port_clock_ns(void);

/* One lock for all threads. It is not taken twice, and is held while sending. */
void memtrace_port_lock(void);
void memtrace_port_unlock(void);

/* Thread-local: the calling thread's own, which starts as zeros but for the id and the name. */
struct memtrace_port_thread {
    uint32_t id;
    char name[16];
    uint64_t state[2];
};
struct memtrace_port_thread *memtrace_port_thread(void);

/* Return addresses, innermost first; memtrace takes its own off. Returns how many, which may be 0.
 */
size_t memtrace_port_stack(uintptr_t *frames, size_t capacity);

/* Sending: to a file if `port` is 0, and otherwise over TCP. Any link that ends in a file or at a
 * collector's port will do. A send returns when it has taken all the bytes. */
int memtrace_port_open(const char *path_or_host, int port);
int memtrace_port_send(const void *bytes, size_t size);
int memtrace_port_close(void);

/* The ELF files of the code, the program's first, so that frames get names. */
struct memtrace_port_module {
    const char *path;
    uintptr_t start, end;
    uintptr_t bias; /* Address in memory less address in the file. */
    const void *build_id;
    size_t build_id_size;
};
/* Fills in a zeroed one, or returns 0 after the last. It is asked as a recording starts. */
int memtrace_port_module(size_t index, struct memtrace_port_module *module);

#ifdef __cplusplus
}
#endif

#endif
