// Any bytes, as a part of a traced program's memory, through what a snapshot decodes there: code,
// a module's headers and glibc's chunks. This process stands in for the program.
#include "support.h"

#include "record/linux/snapshot/default_suppressions.h"
#include "record/linux/snapshot/exit/system_call_search.h"
#include "record/linux/snapshot/process/module_headers.h"
#include "record/linux/snapshot/roots/glibc_heap.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { AREA_BYTES = 2 * PAGE_BYTES };

static struct process_memory memory;
static uint8_t *area;

int LLVMFuzzerInitialize(int *count, char ***words) {
    (void)count, (void)words;
    fuzz_set_up();
    struct error err;
    area = mmap(NULL, AREA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(area != MAP_FAILED && process_memory_open(&memory, getpid(), getpid(), &err));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint64_t address = (uintptr_t)area;
    memset(area, 0, AREA_BYTES);
    memcpy(area, data, min_u64(size, AREA_BYTES));

    // More code never hides a call.
    unsigned traits_of_half = system_call_search(data, size / 2);
    REQUIRE((traits_of_half & ~system_call_search(data, size)) == 0);

    free(default_suppressions_read(&memory, address));

    struct module_headers headers;
    module_headers_read(&headers, &memory, &(struct loaded_module){.start_addr = address});
    REQUIRE(headers.count <= MOST_MODULE_HEADERS);

    struct page_cache cache = {.memory = &memory};
    REQUIRE(glibc_usable_size(&cache, address + 16) <= UINT64_MAX - address);
    return 0;
}
