#include "runtime/linux/modules/loader_watch.h"

#include "runtime/linux/modules/rebind.h"
#include "runtime/write/events.h"

#include <stdlib.h>

static void *watch_malloc(size_t size) {
    events_follow_loader();
    return malloc(size);
}

static void *watch_calloc(size_t count, size_t size) {
    events_follow_loader();
    return calloc(count, size);
}

static void watch_free(void *block) {
    events_follow_loader();
    free(block);
}

static void install(void *unused) {
    (void)unused;
    struct rebinding watches[] = {{.name = "malloc", .function = NULL, .replacement = watch_malloc},
                                  {.name = "calloc", .function = NULL, .replacement = watch_calloc},
                                  {.name = "free", .function = NULL, .replacement = watch_free}};
    size_t count = sizeof watches / sizeof *watches;
    for (size_t i = 0; i < count; i++)
        if (!(watches[i].function = loader_find(loader_first_module(), watches[i].name).address))
            return;
    if (loader_state().module)
        rebind_references(loader_state().module, watches, count);
}

void loader_watch_install(void) {
    loader_with_fixed_list(install, NULL);
}
