#include "record/linux/snapshot/blocks/vtables.h"

// The words of a vtable around the one that an object points to.
struct vtable_head {
    uint64_t offset_to_top;
    uint64_t type_info; // 0 without RTTI.
    uint64_t first_function;
};

void vtables_init(struct vtables *vtables, const struct process_memory *memory,
                  struct address_space *space) {
    *vtables = (struct vtables){.memory = memory, .space = space};
    for (size_t place = 0; place < space->loaded.count; place++) {
        const struct loaded_module *module = &space->loaded.items[place];
        if (!module->is_runtime && module->start_addr < module->end_addr)
            range_map_set(
                &vtables->modules,
                (struct range){.start = module->start_addr, .end = module->end_addr, .tag = place});
    }
}

void vtables_free(struct vtables *vtables) {
    range_map_free(&vtables->modules);
    map_free(&vtables->frames);
}

static bool is_vtable(const struct vtables *vtables, uint64_t address) {
    struct vtable_head head;
    process_memory_read(vtables->memory, address - offsetof(struct vtable_head, first_function),
                        &head, sizeof head);
    return head.offset_to_top == 0 &&
           (!head.type_info || range_map_at(&vtables->modules, head.type_info)) &&
           range_map_at(&vtables->modules, head.first_function);
}

struct frame_id vtables_find(struct vtables *vtables, uint64_t word) {
    const struct range *range = word % sizeof word ? NULL : range_map_at(&vtables->modules, word);
    if (!range)
        return NO_FRAME;
    uint32_t known = map_get(&vtables->frames, word);
    if (known)
        return (struct frame_id){.value = known - 1};
    const struct loaded_module *module = &vtables->space->loaded.items[range->tag];
    struct frame_id frame = NO_FRAME;
    if (is_vtable(vtables, word))
        frame =
            address_space_frame_in(vtables->space, module->module, word - module->load_bias + 1);
    map_put(&vtables->frames, word, frame.value + 1);
    return frame;
}
