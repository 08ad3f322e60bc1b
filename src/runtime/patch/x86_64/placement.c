#include "runtime/patch/x86_64/placement.h"

#include "runtime/patch/x86_64/catalog.h"
#include "wire/linux/call.h"

#include <string.h>
#include <sys/mman.h>

enum { FIRST_STEP_BYTES = 64 << 10, LONGEST_STEP_BYTES = 4 << 20, LOWEST_ADDR = 64 << 10 };

// The code of a slot before its trampoline.
struct stub {
    uint8_t code[16];
    const struct site *site;
    void *destination;
};

_Static_assert(sizeof(struct stub) == PATCH_STUB_BYTES, "it fills its place");

static size_t whole_pages(size_t size_bytes) {
    return (size_bytes + CPU_PAGE_BYTES - 1) & ~(size_t)(CPU_PAGE_BYTES - 1);
}

static bool is_in_reach(const struct module_layout *layout, uintptr_t address, size_t size_bytes) {
    uintptr_t low = address < layout->start_addr ? address : layout->start_addr;
    uintptr_t high =
        address + size_bytes > layout->end_addr ? address + size_bytes : layout->end_addr;
    return high - low < INT32_MAX;
}

// The kernel takes another place if that one is not free, and it may do as well.
static uintptr_t try_place(const struct module_layout *layout, uintptr_t wanted,
                           size_t size_bytes) {
    long address = SYSCALL(SYS_mmap, (long)wanted, (long)size_bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (address < 0 || is_in_reach(layout, (uintptr_t)address, size_bytes))
        return address < 0 ? 0 : (uintptr_t)address;
    system_unmap((void *)address, size_bytes);
    return 0;
}

// Never above an executable, where its heap grows.
static uintptr_t map_near(const struct module_layout *layout, size_t size_bytes,
                          bool is_executable) {
    uintptr_t start = layout->start_addr & ~(uintptr_t)(CPU_PAGE_BYTES - 1), address = 0;
    for (uintptr_t distance = size_bytes, step = FIRST_STEP_BYTES; !address && distance < INT32_MAX;
         distance += step, step = step < LONGEST_STEP_BYTES ? 2 * step : step) {
        if (start >= LOWEST_ADDR + distance)
            address = try_place(layout, start - distance, size_bytes);
        if (!address && !is_executable)
            address = try_place(layout, whole_pages(layout->end_addr) + distance, size_bytes);
    }
    return address;
}

static void write_stub(struct stub *stub, const struct site *site, const struct patch *patch) {
    static const struct stub entering = {.code = {0x55,                    // push %rbp
                                                  0x48, 0x89, 0xe5,        // mov %rsp, %rbp
                                                  0xff, 0x35, 6, 0, 0, 0,  // push site(%rip)
                                                  0xff, 0x25, 8, 0, 0, 0}, // jmp *destination(%rip)
                                         .destination = site_enter};
    static const struct stub replacing = {.code = {0xff, 0x25, 18, 0, 0, 0}};
    static const struct stub hurrying = {
        .code = {0x4c, 0x8b, 0x0d, 9, 0, 0, 0, // mov site(%rip), %r9
                 0xff, 0x25, 11, 0, 0, 0}};    // jmp *destination(%rip)
    struct catalog_item item =
        patch->role == PATCH_IS_ENTRY ? catalog_item(patch->entry) : (struct catalog_item){0};
    void *quick_way = item.entry && patch->follows_abi ? site_quick_way(item.entry) : NULL;
    *stub = entering;
    if (quick_way) {
        *stub = hurrying;
        stub->destination = quick_way;
    } else if (item.replacement) {
        *stub = replacing;
        stub->destination = item.replacement->hook;
        *item.replacement->next = (void *)site->trampoline_addr;
    }
    stub->site = site;
}

static void mark_stretches(struct patched_module *module, const struct site *site) {
    for (uintptr_t address = site->start_addr; address < site->end_addr;
         address += 1 << SITE_STRETCH_BITS)
        module->has_site[site_stretch_of(address)] = true;
    module->has_site[site_stretch_of(site->end_addr - 1)] = true;
}

static void write_trampoline(uint8_t *code, const struct trampoline *trampoline,
                             uintptr_t load_bias) {
    memcpy(code, trampoline->code, sizeof trampoline->code);
    for (size_t i = 0; i < trampoline->fixup_count; i++) {
        uint32_t distance;
        memcpy(&distance, code + trampoline->fixups[i], sizeof distance);
        distance += (uint32_t)(load_bias - (uintptr_t)code);
        memcpy(code + trampoline->fixups[i], &distance, sizeof distance);
    }
}

struct patched_module *placement_create(const struct patch_plan *plan,
                                        const struct module_layout *layout, bool is_executable) {
    size_t code_bytes = whole_pages((size_t)plan->count * PATCH_SLOT_BYTES);
    size_t size_bytes =
        code_bytes + whole_pages(sizeof(struct patched_module) + plan->count * sizeof(struct site));
    uintptr_t slots_addr = map_near(layout, size_bytes, is_executable);
    if (!slots_addr)
        return NULL;
    system_adopt((void *)slots_addr, size_bytes);
    struct patched_module *module = (struct patched_module *)(slots_addr + code_bytes);
    module->start_addr = layout->start_addr;
    module->end_addr = layout->end_addr;
    module->slots_addr = slots_addr;
    module->site_count = plan->count;

    uintptr_t load_bias = layout->segments.load_bias;
    for (size_t i = 0; i < plan->count; i++) {
        const struct patch *patch = &plan->patches[i];
        uintptr_t slot_addr = slots_addr + i * PATCH_SLOT_BYTES;
        struct site *site = &module->sites[i];
        site->module = module;
        site->start_addr = load_bias + patch->function_addr;
        site->end_addr = site->start_addr + patch->function_bytes;
        site->trampoline_addr = slot_addr + PATCH_STUB_BYTES;
        mark_stretches(module, site);
        if (!patch_has_jump(patch))
            continue;
        write_stub((struct stub *)slot_addr, site, patch);
        write_trampoline((uint8_t *)site->trampoline_addr, &patch->trampoline, load_bias);
    }
    if (SYSCALL(SYS_mprotect, (long)slots_addr, (long)code_bytes, PROT_READ | PROT_EXEC) == 0)
        return module;
    system_unmap((void *)slots_addr, size_bytes);
    return NULL;
}

// The page stays executable, since the runtime may be linked into the same one.
static bool write_jump(uintptr_t function_addr, uintptr_t target) {
    uintptr_t page = function_addr & ~(uintptr_t)(CPU_PAGE_BYTES - 1);
    long size = (long)(function_addr + PATCH_JUMP_BYTES - page);
    if (SYSCALL(SYS_mprotect, (long)page, size, PROT_READ | PROT_WRITE | PROT_EXEC) < 0)
        return false;
    patch_encode_jump((uint8_t *)function_addr, function_addr, target);
    SYSCALL(SYS_mprotect, (long)page, size, PROT_READ | PROT_EXEC);
    return true;
}

bool placement_write_jumps(const struct patched_module *module, const struct patch_plan *plan) {
    for (size_t i = 0; i < plan->count; i++)
        if (patch_has_jump(&plan->patches[i]) &&
            !write_jump(module->sites[i].start_addr, module->slots_addr + i * PATCH_SLOT_BYTES))
            return false;
    return true;
}

uintptr_t placement_jump_target(uintptr_t function_addr) {
    const uint8_t *code = (const uint8_t *)function_addr;
    int32_t distance;
    memcpy(&distance, code + 1, sizeof distance);
    return *code == PATCH_JUMP_OPCODE
               ? function_addr + PATCH_JUMP_BYTES + (uintptr_t)(intptr_t)distance
               : 0;
}
