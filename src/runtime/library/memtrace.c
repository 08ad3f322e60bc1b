// The public API: each function passes its call on to the runtime that is in charge.
#pragma GCC visibility push(default)
#include <memtrace/memtrace.h>
#pragma GCC visibility pop

#include "runtime/api/calls.h"
#include "runtime/loader.h"
#include "runtime/sender/sender.h"
#include "wire/records.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

_Static_assert(MEMTRACE_PARENT_INFERRED == WIRE_PARENT_INFERRED &&
                   MEMTRACE_PARENT_MALLOC == WIRE_PARENT_MALLOC &&
                   MEMTRACE_PARENT_NONE == WIRE_PARENT_NONE &&
                   MEMTRACE_HEAP_OFFSETS == WIRE_HEAP_IS_OFFSETS,
               "these pass through");

enum { MARK_BYTES = 1024 };

// Tells `memtrace record` that an executable has something to report, even when it is stripped, and
// tells plugins where its runtime is, even when it exports nothing.
struct note {
    ElfW(Nhdr) header;
    char name[12];
    int32_t distance; // From here to the table.
};

__asm__(".pushsection .note.memtrace, \"a\", %note\n"
        ".balign 4\n"
        ".long 9, 4, 0x4d54\n"
        ".asciz \"memtrace\"\n"
        ".balign 4\n"
        ".long " RUNTIME_CALLS_SYMBOL " - .\n"
        ".popsection");

static const struct runtime_calls *executables_runtime(void) {
    const struct link_map *executable = loader_first_module();
    const ElfW(Phdr) * headers;
    for (size_t i = 0, count = executable ? loader_program_headers(executable, &headers) : 0;
         i < count; i++) {
        const char *start = (const char *)(executable->l_addr + headers[i].p_vaddr);
        for (size_t at = 0;
             headers[i].p_type == PT_NOTE && at + sizeof(struct note) <= headers[i].p_memsz;
             at += 4) {
            const struct note *note = (const struct note *)(start + at);
            if (note->header.n_type == 0x4d54 && strcmp(note->name, "memtrace") == 0)
                return (const struct runtime_calls *)((const char *)&note->distance +
                                                      note->distance);
        }
    }
    return &memtrace_runtime_calls;
}

static const struct runtime_calls *_Atomic chosen;

// At the start, while no other thread can be changing the loader's list, or at an earlier call.
SLOW_PATH static void choose_runtime(void) {
    const struct runtime_calls *preloaded =
        loader_find(loader_first_module(), RUNTIME_CALLS_SYMBOL).address;
    atomic_store(&chosen, preloaded ? preloaded : executables_runtime());
}

ALWAYS_INLINE const struct runtime_calls *runtime(void) {
    if (UNLIKELY(!atomic_load_explicit(&chosen, memory_order_relaxed)))
        choose_runtime();
    return atomic_load_explicit(&chosen, memory_order_relaxed);
}

__attribute__((constructor(101))) static void on_load(void) {
    if (runtime() == &memtrace_runtime_calls)
        sender_start_from_environment();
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

// Not for programs: `memtrace record --pid` calls it, in the first copy of the library that it
// finds.
EXPORTED void memtrace_attach(int pool_fd);
void memtrace_attach(int pool_fd) {
    runtime()->attach(pool_fd);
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

void memtrace_frame(void) {
    runtime()->frame();
}

int memtrace_snapshot(void) {
    return runtime()->snapshot();
}

void memtrace_mark(const char *format, ...) {
    if (!runtime()->is_recording())
        return;
    char label[MARK_BYTES] = "(null)";
    int saved_errno = errno;
    va_list arguments;
    va_start(arguments, format);
    if (format)
        vsnprintf(label, sizeof label, format, arguments);
    va_end(arguments);
    errno = saved_errno;
    runtime()->mark(label);
}
