#include "ingest/records/interpreter_state.h"

struct heap_id interpreter_malloc_heap(struct interpreter *interpreter, bool is_older) {
    struct heap_request request = {.name = "malloc", .flags = HEAP_IS_MALLOC, .is_older = is_older};
    heap_registry_create(&interpreter->heaps, (struct origin){0}, 0, request);
    interpreter->malloc_heap = heap_registry_peek(&interpreter->heaps, 0);
    return interpreter->malloc_heap;
}
