// Makes the API's calls as its standard input says, one to a line. Heaps go by their order.
#include "api.h"

#include <inttypes.h>

static memtrace_heap heaps[4096];
static memtrace_scopes saved[4096];

// Each is a stack of its own for the blocks that it makes.
#define SITE(name)                                                                                 \
    FRAME static void name(memtrace_heap heap, uint64_t address, uint64_t size) {                  \
        memtrace_allocate_at(heap, address, size);                                                 \
        keep(NULL);                                                                                \
    }
SITE(site_0)
SITE(site_1)
SITE(site_2)

static bool call_on_heap(const char *verb, memtrace_heap heap, const uint64_t *n) {
    static __typeof__(site_0) *const sites[] = {site_0, site_1, site_2};
    if (!strcmp(verb, "allocate"))
        sites[n[2]](heap, n[0], n[1]);
    else if (!strcmp(verb, "reallocate"))
        memtrace_reallocate_at(heap, n[0], n[1], n[2]);
    else if (!strcmp(verb, "free"))
        memtrace_free_at(heap, n[0]);
    else if (!strcmp(verb, "free_range"))
        memtrace_free_range_at(heap, n[0], n[1]);
    else if (!strcmp(verb, "reset"))
        memtrace_heap_reset(heap);
    else if (!strcmp(verb, "destroy"))
        memtrace_heap_destroy(heap);
    else if (!strcmp(verb, "add_core"))
        memtrace_heap_add_core_at(heap, n[0], n[1]);
    else if (!strcmp(verb, "remove_core"))
        memtrace_heap_remove_core_at(heap, n[0], n[1]);
    else
        return false;
    return true;
}

// Ends the text at the separator, and returns what follows that, or NULL.
static char *split(char *text, char separator) {
    char *found = strchr(text, separator);
    if (found)
        *found++ = '\0';
    return found;
}

static memtrace_scopes enter(char *kind) {
    const char *text = split(kind, '=');
    return memtrace_scope_enter(kind, text);
}

static void churn(memtrace_heap heap, uint64_t blocks) {
    for (uint64_t i = 0; i < blocks; i++) {
        uint64_t address = (UINT64_C(1) << 40) + i * 7919 % 100003 * 64;
        site_0(heap, address, 1 + i % 61);
        memtrace_free_at(heap, address);
    }
    say("churned");
}

static void walk_script(memtrace_script_stack *stack) {
    memtrace_script_add_frame(stack, "Toy", "update", "game.toy", 7);
}

// A parent is 0 to infer it, 1 for none, or 2 + a heap's place.
static void call(const char *verb, const uint64_t *n, char *text) {
    if (!strcmp(verb, "create"))
        heaps[n[0]] = memtrace_heap_create(text,
                                           n[1] > 1 ? heaps[n[1] - 2]
                                           : n[1]   ? MEMTRACE_PARENT_NONE
                                                    : 0,
                                           (unsigned)n[2]);
    else if (!strcmp(verb, "enter"))
        saved[n[0]] = enter(text);
    else if (!strcmp(verb, "restore"))
        memtrace_scopes_restore(saved[n[0]]);
    else if (!strcmp(verb, "mark"))
        memtrace_mark("%s", text);
    else if (!strcmp(verb, "frame"))
        memtrace_frame();
    else if (!strcmp(verb, "script"))
        memtrace_script_set_walker(walk_script);
    else if (!strcmp(verb, "reserve"))
        memtrace_reserve((void *)n[0], n[1], text);
    else if (!strcmp(verb, "release"))
        memtrace_release((void *)n[0]);
    else if (!strcmp(verb, "commit"))
        memtrace_commit((void *)n[0], n[1]);
    else if (!strcmp(verb, "decommit"))
        memtrace_decommit((void *)n[0], n[1]);
    else if (!strcmp(verb, "start"))
        CHECK(memtrace_start_file(text, (unsigned)n[0]) == 0);
    else if (!strcmp(verb, "connect"))
        say("%d", memtrace_start_socket(text, 0, (unsigned)n[0]));
    else if (!strcmp(verb, "flush"))
        say("%d", memtrace_flush());
    else if (!strcmp(verb, "churn"))
        churn(heaps[n[0]], n[1]);
    else if (!strcmp(verb, "shutdown"))
        CHECK(memtrace_shutdown() == 0);
    else
        CHECK(call_on_heap(verb, heaps[n[0]], n + 1));
}

// VERB NUMBER... [:TEXT]
int main(void) {
    static char line[16384], input[BUFSIZ];
    setvbuf(stdin, input, _IOFBF, sizeof input);
    start_if_asked();
    while (fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';
        char *text = split(line, ':'), verb[32];
        uint64_t n[4] = {0};
        if (sscanf(line, "%31s %" SCNu64 " %" SCNu64 " %" SCNu64 " %" SCNu64, verb, n, n + 1, n + 2,
                   n + 3) > 0)
            call(verb, n, text);
    }
    return 0;
}
