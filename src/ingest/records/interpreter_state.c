#include "ingest/records/interpreter_state.h"

struct heap_id interpreter_malloc_heap(struct interpreter *interpreter, bool is_older) {
    return interpreter_create_malloc_heap(interpreter, (struct heap_request){.is_older = is_older});
}

struct heap_id interpreter_create_malloc_heap(struct interpreter *interpreter,
                                              struct heap_request age) {
    struct heap_request request = {.name = "malloc",
                                   .flags = HEAP_IS_MALLOC,
                                   .is_older = age.is_older,
                                   .is_unused = age.is_unused};
    heap_registry_create(&interpreter->heaps, (struct origin){0}, 0, request);
    interpreter->malloc_heap = heap_registry_peek(&interpreter->heaps, 0);
    return interpreter->malloc_heap;
}
