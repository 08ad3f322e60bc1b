/* memtrace's API: tell it about your own allocators, and about what the program is doing.
 *
 * Under `memtrace record` these calls join that recording. Otherwise they do next to nothing until
 * a recording starts. Define MEMTRACE_ENABLE as 0 to compile them out, arguments and all.
 *
 * Every function may be called from any thread, and leaves errno alone. Those that report blocks,
 * scopes and frames take no lock and never allocate, so an allocator or a signal handler may call
 * them. Texts are copied, a null text reads "(null)", and no address is ever dereferenced.
 */
#ifndef MEMTRACE_MEMTRACE_H
#define MEMTRACE_MEMTRACE_H

#include "version.h"

#include <stddef.h>
#include <stdint.h>

#ifndef MEMTRACE_ENABLE
#define MEMTRACE_ENABLE 1
#endif

/* To export the API from a library that you compile its sources into, define this. */
#ifndef MEMTRACE_API
#define MEMTRACE_API
#endif

#if defined(__MINGW32__) && !defined(__clang__)
#define MEMTRACE_PRINTF __attribute__((format(gnu_printf, 1, 2)))
#elif defined(__GNUC__) && !defined(_MSC_VER)
#define MEMTRACE_PRINTF __attribute__((format(printf, 1, 2)))
#else
#define MEMTRACE_PRINTF
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Recording. These return 0, or an errno value. */

/* Flags for starting. */
#define MEMTRACE_WITHOUT_MALLOC 1u      /* Leave the C allocator and mmap alone. */
#define MEMTRACE_WITHOUT_FREE_STACKS 2u /* Take no stacks for frees, which is faster. */
#define MEMTRACE_WITHOUT_CRASH_FLUSH 4u /* Install no handlers for the signals of a crash. */
#define MEMTRACE_DROP_WHEN_FULL 8u      /* Never wait for disk or network: lose events. */
#define MEMTRACE_KEEP_TRYING 16u        /* Start even if the collector is not there yet. */

/* Records to a file, replacing any of that name, until memtrace_shutdown() or the program's end.
 * EBUSY if it is recording already. Under `memtrace record` it makes no file, and returns 0. */
MEMTRACE_API int memtrace_start_file(const char *path, unsigned flags);
/* Records to a collector (`memtrace serve`). `host` is a name or an address, and may be written
 * TOKEN@HOST:PORT; a `port` of 0 is the default. If it is recording to a file, that is sent first
 * and deleted once the collector has it, and the flags stay. After a failure it goes on as before.
 * EACCES means a wrong token, and EHOSTUNREACH may mean an unknown name. */
MEMTRACE_API int memtrace_start_socket(const char *host, int port, unsigned flags);

/* Returns once all earlier events are in the file, here or the collector's. A signal handler may
 * call it. */
MEMTRACE_API int memtrace_flush(void);

/* Completes the file, and says whether all of it was written. Recording may start again later. */
MEMTRACE_API int memtrace_shutdown(void);

MEMTRACE_API int memtrace_is_recording(void);

/* While paused, no thread's allocations or frees are recorded, and the trace has a gap. The calls
 * do not nest, and do nothing unless a recording is under way. */
MEMTRACE_API void memtrace_pause(void);
MEMTRACE_API void memtrace_resume(void);

/* Heaps. They and their cores may be declared before recording starts. */

typedef uint32_t memtrace_heap;

/* A heap's parent is the heap whose blocks it is cut from, so that totals count its bytes once. */
#define MEMTRACE_PARENT_INFERRED 0u /* The heap, if any, with a block around its first core. */
#define MEMTRACE_PARENT_MALLOC 0xfffffffeu
#define MEMTRACE_PARENT_NONE 0xfffffffdu

/* Flags for a heap. */
#define MEMTRACE_HEAP_OFFSETS 1u /* Addresses are offsets, as in GPU memory: 0 is one too. */

MEMTRACE_API memtrace_heap memtrace_heap_create(const char *name, memtrace_heap parent,
                                                unsigned flags);

/* Blocks that are still live are released, and reported as a finding. */
MEMTRACE_API void memtrace_heap_destroy(memtrace_heap heap);

/* Releases all its blocks, and keeps its cores. */
MEMTRACE_API void memtrace_heap_reset(memtrace_heap heap);

/* Cores are the ranges that a heap hands out blocks from. Any part of one may be removed. */
MEMTRACE_API void memtrace_heap_add_core(memtrace_heap heap, const void *address, size_t size);
MEMTRACE_API void memtrace_heap_remove_core(memtrace_heap heap, const void *address, size_t size);

/* Blocks. Report an allocation after making it and a free before making it, or either under the
 * allocator's lock; a reallocation that moves a block always under the lock. A null address means
 * what it does to malloc, realloc and free. */

MEMTRACE_API void memtrace_allocate(memtrace_heap heap, const void *address, size_t size);
MEMTRACE_API void memtrace_reallocate(memtrace_heap heap, const void *old_address,
                                      const void *address, size_t size);
MEMTRACE_API void memtrace_free(memtrace_heap heap, const void *address);

/* Releases every block that starts in the range, as a linear allocator's rewind does. */
MEMTRACE_API void memtrace_free_range(memtrace_heap heap, const void *address, size_t size);

/* The same, for addresses that are numbers: offsets, or those of another device. */
MEMTRACE_API void memtrace_heap_add_core_at(memtrace_heap heap, uint64_t address, uint64_t size);
MEMTRACE_API void memtrace_heap_remove_core_at(memtrace_heap heap, uint64_t address, uint64_t size);
MEMTRACE_API void memtrace_allocate_at(memtrace_heap heap, uint64_t address, uint64_t size);
MEMTRACE_API void memtrace_reallocate_at(memtrace_heap heap, uint64_t old_address, uint64_t address,
                                         uint64_t size);
MEMTRACE_API void memtrace_free_at(memtrace_heap heap, uint64_t address);
MEMTRACE_API void memtrace_free_range_at(memtrace_heap heap, uint64_t address, uint64_t size);

/* Address space, for `memtrace rss`. A reservation is released whole, by its start. */

MEMTRACE_API void memtrace_reserve(const void *address, size_t size, const char *name);
MEMTRACE_API void memtrace_release(const void *address);
MEMTRACE_API void memtrace_commit(const void *address, size_t size);
MEMTRACE_API void memtrace_decommit(const void *address, size_t size);

/* Scopes say what a thread allocates for, on every heap and with malloc. */

#define MEMTRACE_ASSET "asset"
#define MEMTRACE_COMPONENT "component"

/* All of a thread's open scopes, as a value that stays valid for the recording. 0 is none. */
typedef uint64_t memtrace_scopes;

/* Opens a scope of any kind inside the current ones, and returns those, to restore at its end. */
MEMTRACE_API memtrace_scopes memtrace_scope_enter(const char *kind, const char *text);

/* To follow a job or a fiber, save its scopes on one thread and restore them on another. */
MEMTRACE_API memtrace_scopes memtrace_scopes_save(void);
MEMTRACE_API void memtrace_scopes_restore(memtrace_scopes scopes);

/* Scripts. An interpreter gives its own frames, which then stand in stacks beside native ones. */

typedef struct memtrace_script_stack memtrace_script_stack;

/* Adds the calling thread's script frames, if it has any, innermost first. It is called whenever a
 * stack is taken, so inside malloc, free and the calls above, on any thread. It should only read:
 * it must not wait for a lock, change errno, or call more of this API than the next two functions.
 */
typedef void memtrace_script_walker(memtrace_script_stack *stack);

/* Returns 0 when the stack is full, and the walker should stop. `file` may be null and `line` 0. */
MEMTRACE_API int memtrace_script_add_frame(memtrace_script_stack *stack, const char *language,
                                           const char *function, const char *file, uint32_t line);

/* Adds the native frames up to and including the function that has this return address, so the next
 * script frame is that function's caller. Native frames that are never added come outermost. */
MEMTRACE_API void memtrace_script_add_native(memtrace_script_stack *stack,
                                             const void *return_address);

/* A process has one walker, which may be set before recording starts. Null is none. */
MEMTRACE_API void memtrace_script_set_walker(memtrace_script_walker *walker);

/* Moments. */

/* Names this moment, in up to 1023 bytes. It also has resident memory measured, which may take
 * some milliseconds. */
MEMTRACE_API void memtrace_mark(const char *format, ...) MEMTRACE_PRINTF;

/* Begins the next frame. It costs less than an allocation's report. */
MEMTRACE_API void memtrace_frame(void);

/* Has `memtrace record` stop all threads and note who points to which block, for `memtrace leaks`,
 * `why` and `retained`. Returns 0; or ENOTSUP with no recorder that writes the trace itself, EIO if
 * it failed, and the trace then says why, or ETIMEDOUT if the recorder does not answer. */
MEMTRACE_API int memtrace_snapshot(void);

#ifdef __cplusplus
}
#endif

#if !MEMTRACE_ENABLE
static inline int memtrace_nothing(size_t unused) {
    (void)unused;
    return 0;
}

/* Inside sizeof, arguments are checked and count as used, but nothing runs. */
#define MEMTRACE_OMIT(call) ((void)sizeof((call, 0)))
#define MEMTRACE_ZERO(type, call) ((type)memtrace_nothing(sizeof(call)))

#define memtrace_start_file(...) memtrace_nothing(sizeof(memtrace_start_file(__VA_ARGS__)))
#define memtrace_start_socket(...) memtrace_nothing(sizeof(memtrace_start_socket(__VA_ARGS__)))
#define memtrace_flush() memtrace_nothing(0)
#define memtrace_shutdown() memtrace_nothing(0)
#define memtrace_is_recording() 0
#define memtrace_pause() ((void)0)
#define memtrace_resume() ((void)0)
#define memtrace_heap_create(...) MEMTRACE_ZERO(memtrace_heap, memtrace_heap_create(__VA_ARGS__))
#define memtrace_heap_destroy(...) MEMTRACE_OMIT(memtrace_heap_destroy(__VA_ARGS__))
#define memtrace_heap_reset(...) MEMTRACE_OMIT(memtrace_heap_reset(__VA_ARGS__))
#define memtrace_heap_add_core(...) MEMTRACE_OMIT(memtrace_heap_add_core(__VA_ARGS__))
#define memtrace_heap_remove_core(...) MEMTRACE_OMIT(memtrace_heap_remove_core(__VA_ARGS__))
#define memtrace_allocate(...) MEMTRACE_OMIT(memtrace_allocate(__VA_ARGS__))
#define memtrace_reallocate(...) MEMTRACE_OMIT(memtrace_reallocate(__VA_ARGS__))
#define memtrace_free(...) MEMTRACE_OMIT(memtrace_free(__VA_ARGS__))
#define memtrace_free_range(...) MEMTRACE_OMIT(memtrace_free_range(__VA_ARGS__))
#define memtrace_heap_add_core_at(...) MEMTRACE_OMIT(memtrace_heap_add_core_at(__VA_ARGS__))
#define memtrace_heap_remove_core_at(...) MEMTRACE_OMIT(memtrace_heap_remove_core_at(__VA_ARGS__))
#define memtrace_allocate_at(...) MEMTRACE_OMIT(memtrace_allocate_at(__VA_ARGS__))
#define memtrace_reallocate_at(...) MEMTRACE_OMIT(memtrace_reallocate_at(__VA_ARGS__))
#define memtrace_free_at(...) MEMTRACE_OMIT(memtrace_free_at(__VA_ARGS__))
#define memtrace_free_range_at(...) MEMTRACE_OMIT(memtrace_free_range_at(__VA_ARGS__))
#define memtrace_reserve(...) MEMTRACE_OMIT(memtrace_reserve(__VA_ARGS__))
#define memtrace_release(...) MEMTRACE_OMIT(memtrace_release(__VA_ARGS__))
#define memtrace_commit(...) MEMTRACE_OMIT(memtrace_commit(__VA_ARGS__))
#define memtrace_decommit(...) MEMTRACE_OMIT(memtrace_decommit(__VA_ARGS__))
#define memtrace_scope_enter(...) MEMTRACE_ZERO(memtrace_scopes, memtrace_scope_enter(__VA_ARGS__))
#define memtrace_scopes_save() ((memtrace_scopes)0)
#define memtrace_scopes_restore(...) MEMTRACE_OMIT(memtrace_scopes_restore(__VA_ARGS__))
#define memtrace_script_add_frame(...)                                                             \
    memtrace_nothing(sizeof(memtrace_script_add_frame(__VA_ARGS__)))
#define memtrace_script_add_native(...) MEMTRACE_OMIT(memtrace_script_add_native(__VA_ARGS__))
#define memtrace_script_set_walker(walker) ((void)(1 ? (memtrace_script_walker *)0 : (walker)))
#define memtrace_mark(...) MEMTRACE_OMIT(memtrace_mark(__VA_ARGS__))
#define memtrace_frame() ((void)0)
#define memtrace_snapshot() memtrace_nothing(0)
#endif

#define MEMTRACE_JOIN_EXPANDED(first, second) first##second
#define MEMTRACE_JOIN(first, second) MEMTRACE_JOIN_EXPANDED(first, second)

/* In C++, MEMTRACE_SCOPED(kind, text) keeps a scope open to the end of the block. */
#if defined(__cplusplus) && MEMTRACE_ENABLE
namespace memtrace {
class Scope {
  public:
    Scope(const char *kind, const char *text) : outer_(memtrace_scope_enter(kind, text)) {}
    ~Scope() {
        memtrace_scopes_restore(outer_);
    }

  private:
    Scope(const Scope &);
    Scope &operator=(const Scope &);
    memtrace_scopes outer_;
};
} // namespace memtrace

#define MEMTRACE_SCOPED(kind, text)                                                                \
    ::memtrace::Scope MEMTRACE_JOIN(memtrace_scope_, __COUNTER__)(kind, text)
#elif defined(__cplusplus)
#define MEMTRACE_SCOPED(kind, text) ((void)sizeof(kind), (void)sizeof(text))
#endif

#endif
