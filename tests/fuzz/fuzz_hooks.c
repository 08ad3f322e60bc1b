// Any bytes, as a file of hooks.
#include "support.h"

#include "base/text/encoding.h"
#include "record/hook_list.h"

#include <string.h>

int LLVMFuzzerInitialize(int *count, char ***words) {
    (void)count, (void)words;
    fuzz_set_up();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct error err = {0};
    CLEANUP(memory_cleanup) char *text = text_decode((const char *)data, size, &err);
    CLEANUP(hook_list_free) hook_list hooks = {0};
    if (!text || !hook_list_add_lines(&hooks, text, "hooks", &err))
        REQUIRE(strstr(err.message, "line ") && *err.hint);
    REQUIRE(hooks.count <= HOOKS_MOST);
    array_each (hook, &hooks) {
        struct hook_arguments places = hook->arguments;
        REQUIRE(*hook->function && *hook->heap && strlen(hook->heap) < PATCH_NAME_BYTES);
        REQUIRE(places.size || places.block || places.pool);
        REQUIRE(max_u64(max_u64(places.size, places.count), max_u64(places.block, places.pool)) <=
                PATCH_MOST_ARGUMENTS);
    }
    return 0;
}
