/* Calls every function of the API, in C and in C++. Its exit status counts evaluated arguments. */
#include <memtrace/memtrace.h>

#define TWO_SCOPES                                                                                 \
    MEMTRACE_SCOPED(MEMTRACE_COMPONENT, "AI");                                                     \
    MEMTRACE_SCOPED("job", "think")

static int evaluated;

static size_t counted(size_t value) {
    evaluated++;
    return value;
}

static void walk_no_script(memtrace_script_stack *stack) {
    memtrace_script_add_native(stack, NULL);
    if (!stack && !memtrace_script_add_frame(stack, "Lua", "update", "game.lua", 1))
        return;
}

int main(int argc, char **argv) {
    static char memory[4096];
    memtrace_heap heap;
    memtrace_scopes outer;
    if (argc > 1 &&
        (argc > 2 ? memtrace_start_socket(argv[1], 0, 0) : memtrace_start_file(argv[1], 0)) != 0)
        return 100;
    heap = memtrace_heap_create("pool", MEMTRACE_PARENT_NONE, 0);
    memtrace_reserve(memory, sizeof memory, "all");
    memtrace_commit(memory, sizeof memory);
    memtrace_heap_add_core(heap, memory, sizeof memory);
    memtrace_heap_add_core_at(heap, 8, 8);
    outer = memtrace_scope_enter(MEMTRACE_ASSET, "a.b");
    {
#ifdef __cplusplus
        TWO_SCOPES;
#endif
        memtrace_allocate(heap, memory, counted(10));
    }
    memtrace_scopes_restore(outer);
    memtrace_scopes_restore(memtrace_scopes_save());
    memtrace_script_set_walker(walk_no_script);
    memtrace_mark("made %d", 1);
    memtrace_frame();
    memtrace_reallocate(heap, memory, memory + 16, 20);
    memtrace_free(heap, memory + 16);
    memtrace_allocate_at(heap, 8, 1);
    memtrace_reallocate_at(heap, 8, 9, 2);
    memtrace_free_at(heap, 9);
    memtrace_free_range(heap, memory, 1);
    memtrace_free_range_at(heap, 8, 1);
    memtrace_heap_reset(heap);
    memtrace_heap_remove_core(heap, memory, 1);
    memtrace_heap_remove_core_at(heap, 8, 1);
    memtrace_heap_destroy(heap);
    memtrace_decommit(memory, sizeof memory);
    memtrace_release(memory);
    memtrace_flush();
    memtrace_shutdown();
    return evaluated + (memtrace_is_recording() ? 10 : 0);
}
