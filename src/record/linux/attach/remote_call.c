#include "record/linux/attach/remote_call.h"

#include "base/os/clock.h"
#include "record/linux/child_change.h"
#include "wire/linux/musl_layout.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { RED_ZONE_BYTES = 128, VECTOR_BYTES = 16 << 10, VECTOR_ALIGNMENT = 64, TEXT_BYTES = 4096 };
enum { PATIENCE_SECONDS = 20, POLL_MICROSECONDS = 20, SYSTEM_CALL_STOP = SIGTRAP | 0x80 };
enum { DIRECTION_FLAG = 1 << 10, SYSTEM_CALL_BYTES = 2, RESTART_BY_BLOCK = 516 };
// How a signal frame says that it has more than the SSE registers.
enum { SOFTWARE_AREA = 464, MOST_FRAME_VECTOR_BYTES = 4096, BYTES_WITHOUT_TILES = 2816 };
enum { VECTORS_MAGIC = 0x46505853, VECTORS_END_MAGIC = 0x46505845, TILE_FEATURES = 3 << 17 };

// From the lowest address up. The call's stack starts below it.
struct signal_frame {
    uint64_t return_addr;
    ucontext_t context;
    char text[TEXT_BYTES];
    char vectors[MOST_FRAME_VECTOR_BYTES + 2 * VECTOR_ALIGNMENT];
};

struct saved_state {
    struct user_regs_struct registers;
    uint64_t signal_mask;
    int error_number;
    char vectors[VECTOR_BYTES];
    struct iovec vector_area;
};

// `mov $15, %rax; syscall`
static const uint8_t SIGNAL_RETURN[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
// `mov OFFSET(%rip), %rax`, with which __errno_location() gets its distance from the thread
// pointer.
static const uint8_t LOAD_DISTANCE[] = {0x48, 0x8b, 0x05};

static uint64_t find_errno(const struct target *target, const struct target_module *c_library,
                           uint64_t thread_pointer) {
    if (target_symbol_in(target, c_library, "_dl_debug_addr"))
        return thread_pointer + offsetof(struct musl_descriptor, error_number);
    uint8_t code[24];
    int32_t offset;
    uint64_t function = target_symbol_in(target, c_library, "__errno_location");
    process_memory_read(&target->memory, function, code, sizeof code);
    const uint8_t *load =
        memmem(code, sizeof code - sizeof offset, LOAD_DISTANCE, sizeof LOAD_DISTANCE);
    if (!load)
        return 0;
    const uint8_t *operand = load + sizeof LOAD_DISTANCE;
    memcpy(&offset, operand, sizeof offset);
    uint64_t next_instruction = function + (uint64_t)(operand - code) + sizeof offset;
    return thread_pointer +
           process_memory_word(&target->memory, next_instruction + (uint64_t)(int64_t)offset);
}

bool remote_caller_prepare(struct remote_caller *caller, const struct target *target,
                           struct stopped_thread *thread, struct error *err) {
    const struct target_module *c_library = target_c_library(target);
    *caller = (struct remote_caller){
        .target = target,
        .thread = thread,
        .signal_return_addr =
            target_find_code(target, c_library, SIGNAL_RETURN, sizeof SIGNAL_RETURN),
        .errno_addr = find_errno(target, c_library, thread->registers.fs_base)};
    // With the right to it, the program's own filter does not judge our calls.
    if (ptrace(PTRACE_SETOPTIONS, thread->tid, NULL,
               PTRACE_O_TRACESYSGOOD | PTRACE_O_SUSPEND_SECCOMP) != 0)
        ptrace(PTRACE_SETOPTIONS, thread->tid, NULL, PTRACE_O_TRACESYSGOOD);
    return caller->signal_return_addr || error_set(err, "its libc is not one that memtrace knows");
}

static bool write_memory(pid_t tid, uint64_t address, const void *data, size_t size_bytes) {
    return process_vm_writev(tid, &(struct iovec){.iov_base = (void *)data, .iov_len = size_bytes},
                             1, &(struct iovec){.iov_base = (void *)address, .iov_len = size_bytes},
                             1, 0) == (ssize_t)size_bytes;
}

// What the kernel would do on the way back: start an interrupted system call again.
static struct user_regs_struct ready_to_run(const struct stopped_thread *thread,
                                            bool keeps_restart_block) {
    struct user_regs_struct registers = thread->registers;
    if (stopped_thread_is_blocked(thread)) {
        bool has_block = keeps_restart_block && (int64_t)registers.rax == -RESTART_BY_BLOCK;
        registers.rax = has_block ? SYS_restart_syscall : registers.orig_rax;
        registers.rip -= SYSTEM_CALL_BYTES;
    }
    registers.orig_rax = UINT64_MAX;
    return registers;
}

static void describe_vectors(char *out, const struct saved_state *saved) {
    uint32_t size = saved->vector_area.iov_len <= MOST_FRAME_VECTOR_BYTES
                        ? (uint32_t)saved->vector_area.iov_len
                        : BYTES_WITHOUT_TILES;
    struct {
        uint32_t magic, extended_size;
        uint64_t features;
        uint32_t size;
    } description = {.magic = VECTORS_MAGIC,
                     .extended_size = size + (uint32_t)sizeof size,
                     .features = 0,
                     .size = size};
    memcpy(&description.features, saved->vectors + SOFTWARE_AREA, sizeof description.features);
    description.features &= ~(uint64_t)TILE_FEATURES;
    memcpy(out, saved->vectors, size);
    memcpy(out + SOFTWARE_AREA, &description, sizeof description);
    memcpy(out + size, &(uint32_t){VECTORS_END_MAGIC}, sizeof(uint32_t));
}

static void fill_frame(struct signal_frame *frame, uint64_t address,
                       const struct remote_caller *caller, const struct saved_state *saved) {
    struct user_regs_struct r = ready_to_run(caller->thread, false);
    const uint64_t registers[] = {[REG_R8] = r.r8,
                                  [REG_R9] = r.r9,
                                  [REG_R10] = r.r10,
                                  [REG_R11] = r.r11,
                                  [REG_R12] = r.r12,
                                  [REG_R13] = r.r13,
                                  [REG_R14] = r.r14,
                                  [REG_R15] = r.r15,
                                  [REG_RDI] = r.rdi,
                                  [REG_RSI] = r.rsi,
                                  [REG_RBP] = r.rbp,
                                  [REG_RBX] = r.rbx,
                                  [REG_RDX] = r.rdx,
                                  [REG_RAX] = r.rax,
                                  [REG_RCX] = r.rcx,
                                  [REG_RSP] = r.rsp,
                                  [REG_RIP] = r.rip,
                                  [REG_EFL] = r.eflags,
                                  [REG_CSGSFS] = r.cs | r.ss << 48};
    size_t padding = -(address + offsetof(struct signal_frame, vectors)) % VECTOR_ALIGNMENT;
    frame->return_addr = caller->signal_return_addr;
    frame->context.uc_stack.ss_flags = -1; // Refused, which leaves the thread's signal stack alone.
    memcpy(frame->context.uc_mcontext.gregs, registers, sizeof registers);
    memcpy(&frame->context.uc_sigmask, &saved->signal_mask, sizeof saved->signal_mask);
    frame->context.uc_mcontext.fpregs =
        (void *)(address + offsetof(struct signal_frame, vectors) + padding);
    describe_vectors(frame->vectors + padding, saved);
}

static bool save(const struct remote_caller *caller, struct saved_state *saved) {
    pid_t tid = caller->thread->tid;
    saved->vector_area =
        (struct iovec){.iov_base = saved->vectors, .iov_len = sizeof saved->vectors};
    process_memory_read(&caller->target->memory, caller->errno_addr, &saved->error_number,
                        sizeof(int));
    return ptrace(PTRACE_GETREGS, tid, NULL, &saved->registers) == 0 &&
           ptrace(PTRACE_GETSIGMASK, tid, sizeof saved->signal_mask, &saved->signal_mask) == 0 &&
           ptrace(PTRACE_GETREGSET, tid, NT_X86_XSTATE, &saved->vector_area) == 0;
}

// Returns the frame's address, or 0. The program's handlers wait until the call is over.
static uint64_t begin(const struct remote_caller *caller, const struct remote_call *call,
                      const struct saved_state *saved) {
    pid_t tid = caller->thread->tid;
    struct signal_frame frame = {0};
    struct user_regs_struct registers = saved->registers;
    registers.rsp =
        (registers.rsp - RED_ZONE_BYTES - sizeof frame - 16) / 16 * 16 + sizeof frame.return_addr;
    fill_frame(&frame, registers.rsp, caller, saved);
    strncpy(frame.text, call->text ? call->text : "", sizeof frame.text - 1);
    unsigned long long *places[] = {&registers.rdi, &registers.rsi, &registers.rdx};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        *places[i] = call->arguments[i] == REMOTE_TEXT
                         ? registers.rsp + offsetof(struct signal_frame, text)
                         : call->arguments[i];
    registers.rip = call->function;
    registers.rax = 0;
    registers.orig_rax = UINT64_MAX;
    registers.eflags &= ~(uint64_t)DIRECTION_FLAG;
    uint64_t faults =
        1u << (SIGSEGV - 1) | 1u << (SIGBUS - 1) | 1u << (SIGILL - 1) | 1u << (SIGSYS - 1);
    uint64_t mask = saved->signal_mask | ~faults;
    return write_memory(tid, registers.rsp, &frame, sizeof frame) &&
                   ptrace(PTRACE_SETREGS, tid, NULL, &registers) == 0 &&
                   ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask) == 0
               ? registers.rsp
               : 0;
}

// Rather than a signal.
static bool is_ptrace_event(int status) {
    return status >> 8 != 0;
}

// Returns the stop's status, or 0 at the deadline or the thread's end.
static int go_on(pid_t tid, enum __ptrace_request how, int signal_number, uint64_t deadline_ns) {
    if (ptrace(how, tid, NULL, (long)signal_number) != 0)
        return 0;
    for (; clock_ns(CLOCK_MONOTONIC) < deadline_ns; usleep(POLL_MICROSECONDS)) {
        siginfo_t change = {0};
        if (child_change_wait(P_PID, tid, &change, WSTOPPED | WEXITED | WNOHANG | __WALL) != 0 ||
            change.si_pid)
            return change.si_code == CLD_TRAPPED ? change.si_status : 0;
    }
    return 0;
}

// Returns SYSTEM_CALL_STOP once the call has returned, the signal of a fault, or 0.
static int follow(pid_t tid, uint64_t frame_addr, struct remote_call *call, uint64_t deadline_ns) {
    bool is_entering = true;
    int passed_on = 0;
    for (;;) {
        int status = go_on(tid, PTRACE_SYSCALL, passed_on, deadline_ns);
        passed_on = status == SIGSTOP ? SIGSTOP : 0;
        if (status != SYSTEM_CALL_STOP && !passed_on && !is_ptrace_event(status))
            return status;
        struct user_regs_struct now;
        if (status != SYSTEM_CALL_STOP || ptrace(PTRACE_GETREGS, tid, NULL, &now) != 0)
            continue;
        if (now.orig_rax == SYS_rt_sigreturn && now.rsp == frame_addr + sizeof(uint64_t))
            return status;
        if (!is_entering)
            call->last_system_result = (int64_t)now.rax;
        is_entering = !is_entering;
    }
}

// First to a state that it could run from, and then to a stop just like the one that it was in,
// where the kernel decides between a handler and a restart.
static bool restore(const struct remote_caller *caller, struct saved_state *saved) {
    pid_t tid = caller->thread->tid;
    struct user_regs_struct ready = ready_to_run(caller->thread, true);
    if (caller->errno_addr)
        write_memory(tid, caller->errno_addr, &saved->error_number, sizeof(int));
    if (ptrace(PTRACE_SETREGSET, tid, NT_X86_XSTATE, &saved->vector_area) != 0 ||
        ptrace(PTRACE_SETSIGMASK, tid, sizeof saved->signal_mask, &saved->signal_mask) != 0 ||
        ptrace(PTRACE_SETREGS, tid, NULL, &ready) != 0 ||
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) != 0)
        return false;
    int status =
        go_on(tid, PTRACE_CONT, 0, clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NS_PER_SECOND);
    caller->thread->signal_number = is_ptrace_event(status) ? 0 : status;
    return status && ptrace(PTRACE_SETREGS, tid, NULL, &saved->registers) == 0;
}

bool remote_call_run(const struct remote_caller *caller, struct remote_call *call,
                     struct error *err) {
    struct saved_state saved;
    uint64_t frame_addr = save(caller, &saved) ? begin(caller, call, &saved) : 0;
    if (!frame_addr)
        return error_from_errno(err, "cannot have it make a call");
    int outcome = follow(caller->thread->tid, frame_addr, call,
                         clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NS_PER_SECOND);
    if (!outcome || !restore(caller, &saved))
        return error_set(err, "it ended, or a call in it took more than %d s", PATIENCE_SECONDS);
    return outcome == SYSTEM_CALL_STOP ||
           error_set(err, "a call in it was cut short by signal %d (%s)", outcome,
                     strsignal(outcome));
}
