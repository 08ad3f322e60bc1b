#include "runtime/linux/preload/static_unwinding.h"

#include "runtime/linux/modules/loader.h"
#include "runtime/linux/modules/module_record.h"
#include "runtime/patch/patches.h"

#include <stddef.h>

// The start of glibc's struct dl_find_object, which older headers lack.
struct found_object {
    uint64_t flags;
    uintptr_t start_addr, end_addr;
    const struct link_map *module;
    uintptr_t frame_index_addr;
};

typedef int module_visitor(struct dl_phdr_info *module, size_t size, void *context);

static struct {
    int (*find_object)(uintptr_t address, struct found_object *found);
    int (*each_module)(module_visitor *visit, void *context);
} next;

static struct found_object own_object;
static struct dl_phdr_info own_module;

// libgcc asks this of a glibc that has it.
static int hook_find_object(uintptr_t address, struct found_object *found) {
    if (address < own_object.start_addr || address >= own_object.end_addr)
        return next.find_object(address, found);
    *found = own_object;
    return 0;
}

static int hook_each_module(module_visitor *visit, void *context) {
    int result = next.each_module(visit, context);
    struct dl_phdr_info module = own_module;
    // Without the counts of loads, by which an unwinder would cache it.
    return result ? result : visit(&module, offsetof(struct dl_phdr_info, dlpi_adds), context);
}

void static_unwinding_begin(void) {
    const struct link_map *own = loader_own_module();
    struct module_layout layout = module_layout_of(own);
    own_module = (struct dl_phdr_info){.dlpi_addr = own->l_addr,
                                       .dlpi_name = own->l_name,
                                       .dlpi_phdr = layout.segments.headers,
                                       .dlpi_phnum = (ElfW(Half))layout.segments.count};
    own_object = (struct found_object){
        .start_addr = layout.start_addr, .end_addr = layout.end_addr, .module = own};
    for (size_t i = 0; i < layout.segments.count; i++)
        if (layout.segments.headers[i].p_type == PT_GNU_EH_FRAME)
            own_object.frame_index_addr = own->l_addr + layout.segments.headers[i].p_vaddr;
    patches_replace("_dl_find_object", hook_find_object, (void **)&next.find_object);
    patches_replace("dl_iterate_phdr", hook_each_module, (void **)&next.each_module);
}
