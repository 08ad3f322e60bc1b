#include "runtime/linux/process/crash_record.h"

#include "runtime/linux/os.h"
#include "runtime/linux/side_stack.h"
#include "runtime/unwind/linux/signal_context.h"
#include "runtime/write/stack_writer.h"

// Of a deeper stack, as after a runaway recursion, the innermost frames are enough.
enum { MOST_FRAMES = UNWINDER_FIRST_CAPACITY };

struct delivery {
    int number;
    const siginfo_t *cause;
    const ucontext_t *context;
};

// A program's handler of a fault often ends by raising that signal again, with no handler.
static bool is_raised_again(const struct delivery *delivery) {
    const siginfo_t *cause = delivery->cause;
    return delivery->number != SIGABRT && delivery->number != SIGTRAP &&
           (cause->si_code == SI_TKILL || cause->si_code == SI_USER) &&
           (uint32_t)cause->si_pid == tracer.pid;
}

// The kernel tells no address for one that the CPU cannot have, and then says SI_KERNEL.
static bool find_fault_address(const struct delivery *delivery, uintptr_t *address) {
    if (delivery->number != SIGSEGV && delivery->number != SIGBUS)
        return false;
    if (is_raised_again(delivery))
        return signal_context_fault_address(&delivery->context->uc_mcontext, address);
    *address = (uintptr_t)delivery->cause->si_addr;
    return delivery->cause->si_code > 0 && delivery->cause->si_code != SI_KERNEL;
}

static void put_pointer(struct thread *writing, uintptr_t address, const char *register_name) {
    ring_writer_put(&writing->writer,
                    &(struct notice){.kind = WIRE_CRASH_POINTER,
                                     .need = RECORD_REQUIRED,
                                     .fields = &(struct wire_address){.address = address},
                                     .texts = {text_of(register_name, WIRE_MAX_TEXT)}});
}

// A register that holds no address may hold the program's data, which stays out of the trace.
static void put_registers(struct thread *writing, const uintptr_t registers[CPU_REGISTER_COUNT]) {
    for (size_t i = 0; i < CPU_REGISTER_COUNT; i++)
        if (signal_context_register_name(i) && os_is_readable(registers[i]))
            put_pointer(writing, registers[i], signal_context_register_name(i));
}

static void put_crash(void *context) {
    const struct delivery *delivery = context;
    struct thread *thread = thread_current();
    struct thread *writing = thread ? thread_enter(thread, CALLER().return_slot) : NULL;
    if (!writing)
        return;
    uintptr_t registers[CPU_REGISTER_COUNT], address = 0;
    signal_context_read(&delivery->context->uc_mcontext, registers);
    if (is_raised_again(delivery))
        unwinder_leave_handler(registers);
    bool has_address = find_fault_address(delivery, &address);
    struct wire_crash fields = {.signal = (uint64_t)delivery->number,
                                .has_address = has_address,
                                .address = has_address ? address : 0};
    size_t count = unwinder_walk_from_signal(writing->unwinder.walked, MOST_FRAMES, registers);
    struct notice crash = {.kind = WIRE_CRASH,
                           .need = RECORD_REQUIRED,
                           .has_caller = stack_writer_put_crash(writing, count),
                           .fields = &fields};
    if (ring_writer_put(&writing->writer, &crash)) {
        put_registers(writing, registers);
        // A trace has nothing else of a realloc that never returns.
        if (thread->notes.reallocated)
            put_pointer(writing, thread->notes.reallocated, "");
    }
    thread_leave(writing);
}

void crash_record(int number, const siginfo_t *cause, const ucontext_t *context) {
    if (cause && context && tracer_is_own_process())
        side_stack_call(put_crash,
                        &(struct delivery){.number = number, .cause = cause, .context = context});
}
