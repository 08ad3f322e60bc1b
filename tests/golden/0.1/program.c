// Written against release 0.1, and never to be changed. With a path, it records itself there.
#include <memtrace/memtrace.h>

#include <stdlib.h>

// A program that was compiled then has these types and numbers built in.
int memtrace_start_file(const char *, unsigned);
int memtrace_start_socket(const char *, int, unsigned);
int memtrace_flush(void), memtrace_shutdown(void), memtrace_is_recording(void);
int memtrace_snapshot(void);
void memtrace_pause(void), memtrace_resume(void), memtrace_frame(void);
uint32_t memtrace_heap_create(const char *, uint32_t, unsigned);
void memtrace_heap_destroy(uint32_t), memtrace_heap_reset(uint32_t);
void memtrace_heap_add_core(uint32_t, const void *, size_t);
void memtrace_heap_remove_core(uint32_t, const void *, size_t);
void memtrace_allocate(uint32_t, const void *, size_t);
void memtrace_reallocate(uint32_t, const void *, const void *, size_t);
void memtrace_free(uint32_t, const void *), memtrace_free_range(uint32_t, const void *, size_t);
void memtrace_heap_add_core_at(uint32_t, uint64_t, uint64_t);
void memtrace_heap_remove_core_at(uint32_t, uint64_t, uint64_t);
void memtrace_allocate_at(uint32_t, uint64_t, uint64_t);
void memtrace_reallocate_at(uint32_t, uint64_t, uint64_t, uint64_t);
void memtrace_free_at(uint32_t, uint64_t), memtrace_free_range_at(uint32_t, uint64_t, uint64_t);
void memtrace_reserve(const void *, size_t, const char *), memtrace_release(const void *);
void memtrace_commit(const void *, size_t), memtrace_decommit(const void *, size_t);
uint64_t memtrace_scope_enter(const char *, const char *), memtrace_scopes_save(void);
void memtrace_scopes_restore(uint64_t), memtrace_mark(const char *, ...);

_Static_assert(MEMTRACE_WITHOUT_MALLOC == 1 && MEMTRACE_WITHOUT_FREE_STACKS == 2 &&
                   MEMTRACE_WITHOUT_CRASH_FLUSH == 4 && MEMTRACE_DROP_WHEN_FULL == 8 &&
                   MEMTRACE_KEEP_TRYING == 16 && MEMTRACE_HEAP_OFFSETS == 1 &&
                   MEMTRACE_PARENT_INFERRED == 0 && MEMTRACE_PARENT_MALLOC == 0xfffffffe &&
                   MEMTRACE_PARENT_NONE == 0xfffffffd,
               "the numbers stay");

static _Alignas(4096) char memory[16384];
void *volatile held;

__attribute__((noinline)) static void fill_pool(memtrace_heap pool) {
    memtrace_scopes outer = memtrace_scope_enter(MEMTRACE_ASSET, "ui/logo.png");
    memtrace_allocate(pool, memory, 100);
    memtrace_scope_enter(MEMTRACE_COMPONENT, "AI");
    memtrace_allocate(pool, memory + 128, 20);
    memtrace_scopes inner = memtrace_scopes_save();
    memtrace_scopes_restore(outer);
    memtrace_allocate(pool, memory + 4096, 7);
    memtrace_scopes_restore(inner);
    memtrace_reallocate(pool, memory + 128, memory + 256, 200);
    memtrace_scopes_restore(outer);
}

__attribute__((noinline)) static void fill_video_memory(memtrace_heap video) {
    memtrace_heap_add_core_at(video, 0, 65536);
    memtrace_heap_remove_core_at(video, 32768, 32768);
    memtrace_allocate_at(video, 0, 1000);
    memtrace_allocate_at(video, 1024, 10);
    memtrace_reallocate_at(video, 1024, 2048, 30);
    memtrace_allocate_at(video, 4096, 1);
    memtrace_free_at(video, 4096);
    memtrace_allocate_at(video, 8192, 2);
    memtrace_free_range_at(video, 8192, 100);
}

__attribute__((noinline)) static void use_malloc(void) {
    held = malloc(33);
    held = realloc(malloc(44), 5555);
}

int main(int argc, char **argv) {
    if (argc > 1 && memtrace_start_file(argv[1], 0) != 0)
        return 1;
    memtrace_reserve(memory, sizeof memory, "Static");
    memtrace_commit(memory, sizeof memory);
    memtrace_decommit(memory + 8192, 8192);
    memtrace_heap pool = memtrace_heap_create("Pool", MEMTRACE_PARENT_NONE, 0);
    memtrace_heap video =
        memtrace_heap_create("Video", MEMTRACE_PARENT_INFERRED, MEMTRACE_HEAP_OFFSETS);
    memtrace_heap_add_core(pool, memory, sizeof memory);
    memtrace_heap_remove_core(pool, memory + 8192, 8192);
    memtrace_frame();
    fill_pool(pool);
    memtrace_frame();
    fill_video_memory(video);
    use_malloc();
    memtrace_mark("Level %d", 1);
    memtrace_snapshot();
    memtrace_free(pool, memory);
    memtrace_free(pool, memory);
    memtrace_free_range(pool, memory + 4096, 1);
    memtrace_heap_reset(video);
    memtrace_heap_destroy(video);
    memtrace_release(memory);
    return !memtrace_is_recording() || memtrace_flush() || memtrace_shutdown();
}
