#include "record/linux/snapshot/roots/thread_stacks.h"

#include "base/os/file.h"

#include <elfutils/libdwfl.h>
#include <elfutils/version.h>
#include <string.h>

enum {
    DWARF_RBX = 3,
    DWARF_RBP = 6,
    DWARF_RSP = 7,
    DWARF_R12 = 12,
    DWARF_R13,
    DWARF_R14,
    DWARF_R15
};

// The unwind tables are in the modules themselves, so nothing is searched for or downloaded.
static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *path, const char *link, GElf_Word checksum,
                              char **found_path) {
    (void)module, (void)data, (void)name, (void)base, (void)path, (void)link, (void)checksum;
    *found_path = NULL;
    return -1;
}

// The process may have another root.
static int find_module(Dwfl_Module *module, void **tid, const char *name, Dwarf_Addr base,
                       char **found_path, Elf **elf) {
    CLEANUP(memory_cleanup)
    char *path = memory_format("/proc/%d/root%s", (int)(intptr_t)*tid, name);
    int fd = *name == '/' ? file_open_regular(path) : -1;
    if (fd < 0)
        return dwfl_linux_proc_find_elf(module, tid, name, base, found_path, elf);
    *found_path = TAKE(path);
    return fd;
}

// As each module's user data, for find_module().
static int keep_tid(Dwfl_Module *module, void **kept, const char *name, Dwarf_Addr base,
                    void *tid) {
    (void)module, (void)name, (void)base;
    *kept = tid;
    return DWARF_CB_OK;
}

struct Dwfl *thread_stacks_open(const struct stopped_threads *threads) {
    static const Dwfl_Callbacks callbacks = {.find_elf = find_module,
                                             .find_debuginfo = find_no_debug_file};
    pid_t tid = threads->all.items[0].tid;
    CLEANUP(thread_stacks_close) Dwfl *stacks = dwfl_begin(&callbacks);
    if (!stacks || dwfl_linux_proc_report(stacks, tid) != 0 ||
        dwfl_report_end(stacks, NULL, NULL) != 0 ||
        dwfl_getmodules(stacks, keep_tid, (void *)(intptr_t)tid, 0) != 0 ||
        dwfl_linux_proc_attach(stacks, tid, true) != 0)
        return NULL;
    return TAKE(stacks);
}

void thread_stacks_close(struct Dwfl **stacks) {
    dwfl_end(*stacks);
}

uint64_t thread_stacks_find_symbol(struct Dwfl *stacks, uint64_t module_addr, const char *name) {
    Dwfl_Module *module = stacks ? dwfl_addrmodule(stacks, module_addr) : NULL;
    int count = module ? dwfl_module_getsymtab(module) : 0;
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *found = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
        if (found && symbol.st_shndx != SHN_UNDEF && strcmp(found, name) == 0)
            return address;
    }
    return 0;
}

// Leaves the value alone if it is not known, which is how libdw reports an unchanged %rbx too.
static void read_register(Dwfl_Frame *state, unsigned number, uint64_t *value) {
#if _ELFUTILS_PREREQ(0, 188)
    Dwarf_Word word;
    if (dwfl_frame_reg(state, number, &word) == 0)
        *value = word;
#else
    (void)state, (void)number, (void)value;
#endif
}

struct walk {
    thread_frames *frames;
    bool has_begun; // The first frame is there already, made from the registers.
};

static int add_frame(Dwfl_Frame *state, void *context) {
    static const unsigned SAVED[CALLEE_SAVED_REGISTERS] = {DWARF_RBX, DWARF_RBP, DWARF_R12,
                                                           DWARF_R13, DWARF_R14, DWARF_R15};
    struct walk *walk = context;
    Dwarf_Addr pc;
    bool is_interrupted;
    if (!dwfl_frame_pc(state, &pc, &is_interrupted) || walk->frames->count == WIRE_MAX_FRAMES)
        return DWARF_CB_ABORT;
    struct thread_frame frame = *array_last(walk->frames);
    frame.return_addr = is_interrupted ? pc + 1 : pc;
    frame.was_interrupted = is_interrupted;
    frame.stack_addr = 0;
    read_register(state, DWARF_RSP, &frame.stack_addr);
    for (size_t i = 0; i < CALLEE_SAVED_REGISTERS; i++)
        read_register(state, SAVED[i], &frame.saved[i]);
    if (walk->has_begun)
        array_push(walk->frames, frame);
    walk->has_begun = true;
    return DWARF_CB_OK;
}

void thread_stacks_unwind(struct Dwfl *stacks, const struct stopped_thread *thread,
                          thread_frames *frames) {
    const struct user_regs_struct *now = &thread->registers;
    frames->count = 0;
    array_push(frames, (struct thread_frame){
                           .return_addr = now->rip + 1,
                           .stack_addr = now->rsp,
                           .saved = {now->rbx, now->rbp, now->r12, now->r13, now->r14, now->r15}});
    if (stacks)
        dwfl_getthread_frames(stacks, thread->tid, add_frame, &(struct walk){.frames = frames});
}
