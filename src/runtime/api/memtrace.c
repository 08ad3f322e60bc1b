// The public API: each function passes its call on to the runtime that is in charge.
#include "runtime/api/calls.h"
#include "wire/records.h"

#include <errno.h>
#include <memtrace/memtrace.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

_Static_assert(MEMTRACE_PARENT_INFERRED == WIRE_PARENT_INFERRED &&
                   MEMTRACE_PARENT_MALLOC == WIRE_PARENT_MALLOC &&
                   MEMTRACE_PARENT_NONE == WIRE_PARENT_NONE &&
                   MEMTRACE_HEAP_OFFSETS == WIRE_HEAP_IS_OFFSETS,
               "these pass through");

ALWAYS_INLINE const struct runtime_calls *runtime(void) {
    // Relaxed: the tables are constant.
    static const struct runtime_calls *_Atomic chosen;
    if (UNLIKELY(!atomic_load_explicit(&chosen, memory_order_relaxed)))
        atomic_store(&chosen, runtime_find());
    return atomic_load_explicit(&chosen, memory_order_relaxed);
}

const struct runtime_calls *runtime_in_charge(void) {
    return runtime();
}

int memtrace_start_file(const char *path, unsigned flags) {
    return runtime()->start_file(path, flags);
}

int memtrace_start_socket(const char *host, int port, unsigned flags) {
    return runtime()->start_socket(host, port, flags);
}

int memtrace_flush(void) {
    return runtime()->flush();
}

int memtrace_shutdown(void) {
    return runtime()->shutdown();
}

void memtrace_pause(void) {
    runtime()->set_paused(true);
}

void memtrace_resume(void) {
    runtime()->set_paused(false);
}

int memtrace_is_recording(void) {
    return runtime()->is_recording();
}

memtrace_heap memtrace_heap_create(const char *name, memtrace_heap parent, unsigned flags) {
    return runtime()->heap_create(name, parent, flags);
}

void memtrace_heap_destroy(memtrace_heap heap) {
    runtime()->heap_destroy(heap);
}

void memtrace_heap_reset(memtrace_heap heap) {
    runtime()->heap_reset(heap);
}

void memtrace_heap_add_core(memtrace_heap heap, const void *address, size_t size) {
    runtime()->add_core(heap, (uintptr_t)address, size);
}

void memtrace_heap_add_core_at(memtrace_heap heap, uint64_t address, uint64_t size) {
    runtime()->add_core(heap, address, size);
}

void memtrace_heap_remove_core(memtrace_heap heap, const void *address, size_t size) {
    runtime()->remove_core(heap, (uintptr_t)address, size);
}

void memtrace_heap_remove_core_at(memtrace_heap heap, uint64_t address, uint64_t size) {
    runtime()->remove_core(heap, address, size);
}

void memtrace_allocate(memtrace_heap heap, const void *address, size_t size) {
    runtime()->allocate(heap, (uintptr_t)address, size);
}

void memtrace_allocate_at(memtrace_heap heap, uint64_t address, uint64_t size) {
    runtime()->allocate(heap, address, size);
}

void memtrace_free_range(memtrace_heap heap, const void *address, size_t size) {
    runtime()->free_range(heap, (uintptr_t)address, size);
}

void memtrace_free_range_at(memtrace_heap heap, uint64_t address, uint64_t size) {
    runtime()->free_range(heap, address, size);
}

void memtrace_reallocate(memtrace_heap heap, const void *old_address, const void *address,
                         size_t size) {
    runtime()->reallocate(heap, (uintptr_t)old_address, (uintptr_t)address, size);
}

void memtrace_reallocate_at(memtrace_heap heap, uint64_t old_address, uint64_t address,
                            uint64_t size) {
    runtime()->reallocate(heap, old_address, address, size);
}

void memtrace_free(memtrace_heap heap, const void *address) {
    runtime()->free(heap, (uintptr_t)address);
}

void memtrace_free_at(memtrace_heap heap, uint64_t address) {
    runtime()->free(heap, address);
}

void memtrace_reserve(const void *address, size_t size, const char *name) {
    runtime()->reserve((uintptr_t)address, size, name);
}

void memtrace_release(const void *address) {
    runtime()->release((uintptr_t)address);
}

void memtrace_commit(const void *address, size_t size) {
    runtime()->commit((uintptr_t)address, size);
}

void memtrace_decommit(const void *address, size_t size) {
    runtime()->decommit((uintptr_t)address, size);
}

memtrace_scopes memtrace_scope_enter(const char *kind, const char *text) {
    return runtime()->scope_enter(kind, text);
}

memtrace_scopes memtrace_scopes_save(void) {
    return runtime()->scopes_save();
}

void memtrace_scopes_restore(memtrace_scopes scopes) {
    runtime()->scopes_restore(scopes);
}

void memtrace_script_set_walker(memtrace_script_walker *walker) {
    // An older runtime never calls the walker, and so never gets the other two calls.
    if (runtime()->size_bytes > offsetof(struct runtime_calls, script_set_walker))
        runtime()->script_set_walker(walker);
}

int memtrace_script_add_frame(memtrace_script_stack *stack, const char *language,
                              const char *function, const char *file, uint32_t line) {
    return runtime()->script_add_frame(stack, language, function, file, line);
}

void memtrace_script_add_native(memtrace_script_stack *stack, const void *return_address) {
    runtime()->script_add_native(stack, (uintptr_t)return_address);
}

void memtrace_frame(void) {
    runtime()->frame();
}

int memtrace_snapshot(void) {
    return runtime()->snapshot();
}

void memtrace_mark(const char *format, ...) {
    if (!runtime()->is_recording())
        return;
    // One byte more than is kept, which shows the runtime that the label is too long.
    char label[RUNTIME_MOST_MARK_BYTES + 2] = "(null)";
    int saved_errno = errno;
    va_list arguments;
    va_start(arguments, format);
    if (format)
        vsnprintf(label, sizeof label, format, arguments);
    va_end(arguments);
    errno = saved_errno;
    runtime()->mark(label);
}
