#include "runtime/hooks/linux/musl_malloc.h"

#include "runtime/linux/os.h"

#include <errno.h>
#include <string.h>

static struct {
    void *(*malloc)(size_t size);
    void *(*aligned_alloc)(size_t alignment, size_t size);
} musl;

// Writing to a page that is still untouched would make it resident.
static void clear(char *block, size_t size) {
    static const char zeros[CPU_PAGE_BYTES];
    for (char *end = block + size; block < end;) {
        size_t rest_of_page = CPU_PAGE_BYTES - (uintptr_t)block % CPU_PAGE_BYTES;
        size_t part = (size_t)(end - block) < rest_of_page ? (size_t)(end - block) : rest_of_page;
        if (part < CPU_PAGE_BYTES || memcmp(block, zeros, part) != 0)
            memset(block, 0, part);
        block += part;
    }
}

static void *plain_calloc(size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total)) {
        errno = ENOMEM;
        return NULL;
    }
    void *block = musl.malloc(total);
    if (block)
        clear(block, total);
    return block;
}

static void *plain_memalign(size_t alignment, size_t size) {
    return musl.aligned_alloc(alignment, size);
}

static void *plain_valloc(size_t size) {
    return musl.aligned_alloc(os_page_bytes(), size);
}

static int plain_posix_memalign(void **result, size_t alignment, size_t size) {
    if (alignment < sizeof *result)
        return EINVAL;
    void *block = musl.aligned_alloc(alignment, size);
    if (!block)
        return errno;
    *result = block;
    return 0;
}

static void *function_of(const struct link_map *module, const char *name) {
    return (void *)(module->l_addr + loader_symbol(module, name)->st_value);
}

struct definition musl_malloc_unnest(const char *name, struct definition found) {
    static const struct {
        const char *name;
        void *function;
    } plain[] = {{.name = "calloc", .function = plain_calloc},
                 {.name = "memalign", .function = plain_memalign},
                 {.name = "valloc", .function = plain_valloc},
                 {.name = "posix_memalign", .function = plain_posix_memalign}};
    // Where another allocator has malloc, musl's functions are built on that.
    if (!loader_is_musl() || !found.module || !loader_symbol(found.module, "_dl_debug_addr"))
        return found;
    if (strcmp(name, "malloc") == 0) {
        musl.malloc = (__typeof__(musl.malloc))found.address;
        musl.aligned_alloc =
            (__typeof__(musl.aligned_alloc))function_of(found.module, "aligned_alloc");
    }
    for (size_t i = 0; musl.malloc && i < sizeof plain / sizeof *plain; i++)
        if (strcmp(plain[i].name, name) == 0)
            found.address = plain[i].function;
    return found;
}
