// The mixed stack is a merge of two lists, each outermost first: a script frame comes after
// `native_depth` native frames. Each list knows its first change since the last record. All that is
// merged before both changes is as the ring's reader has it, so only the rest is sent.
#include "runtime/script/mixed_stack.h"

#include "runtime/script/walked_scripts.h"

struct mixed_stack {
    struct native_stack native;
    struct script_stack read; // The reader's.
    struct walked_scripts *walked;
    const struct script_stack *last_sent; // NULL when the next record can keep nothing.
    uintptr_t left_out_addr;              // That list's, at the time.
};

// A place in the mixed stack, as the frames of each list that come before it.
struct merge {
    const struct native_stack *native;
    const struct script_stack *scripts;
    size_t native_count, script_count;
};

struct script_sources script_sources;

void script_start_mixing(void) {
    atomic_store(&script_sources.has_had_walker, true);
    atomic_store(&tracer.has_scripts, true);
}

void script_set_reader(const struct script_reader *reader) {
    atomic_store(&script_sources.reader, reader);
    atomic_store(&tracer.has_scripts, true);
}

static bool is_interpreter(const struct script_stack *scripts, uintptr_t return_addr) {
    return return_addr - scripts->left_out.start_addr < scripts->left_out.size_bytes;
}

// There must be another frame to send.
ALWAYS_INLINE uint64_t take_next(struct merge *merge) {
    const struct script_stack *scripts = merge->scripts;
    for (;;) {
        if (merge->script_count < scripts->count &&
            (scripts->frames[merge->script_count].native_depth <= merge->native_count ||
             merge->native_count == merge->native->count))
            return scripts->frames[merge->script_count++].word;
        uintptr_t return_addr = merge->native->frames[merge->native_count++].return_addr;
        if (!merge->script_count || !is_interpreter(scripts, return_addr))
            return return_addr;
    }
}

ALWAYS_INLINE size_t interpreter_count(const struct native_stack *native, size_t depth) {
    return depth ? native->frames[depth - 1].interpreter_count : 0;
}

static void count_interpreter_frames(struct native_stack *native,
                                     const struct script_stack *scripts, size_t from) {
    for (size_t i = from, count = interpreter_count(native, from); i < native->count; i++) {
        count += is_interpreter(scripts, native->frames[i].return_addr);
        native->frames[i].interpreter_count = count;
    }
}

// How many frames of the stack that is sent come before this place.
ALWAYS_INLINE size_t count_before(struct merge merge) {
    size_t count = merge.native_count + merge.script_count;
    if (!merge.script_count || merge.scripts->frames[0].native_depth >= merge.native_count)
        return count;
    return count - interpreter_count(merge.native, merge.native_count) +
           interpreter_count(merge.native, merge.scripts->frames[0].native_depth);
}

ALWAYS_INLINE size_t count_after(struct merge merge) {
    struct merge end = merge;
    end.native_count = merge.native->count;
    end.script_count = merge.scripts->count;
    return count_before(end) - count_before(merge);
}

static void skip_unchanged(struct merge *merge) {
    const struct script_stack *scripts = merge->scripts;
    size_t kept = merge->native->kept;
    merge->native_count = kept < scripts->unchanged_depth ? kept : scripts->unchanged_depth;
    merge->script_count = scripts->unchanged_count;
    while (merge->script_count &&
           scripts->frames[merge->script_count - 1].native_depth > merge->native_count)
        merge->script_count--;
}

static bool resize_native(struct native_stack *native, size_t kept, size_t added) {
    if (UNLIKELY(kept + added > native->capacity)) {
        size_t capacity = native->capacity;
        struct native_frame *frames =
            script_array_grow(native->frames, &capacity, sizeof *frames, kept + added);
        if (!frames)
            return false;
        native->frames = frames;
        native->capacity = capacity;
    }
    native->kept = kept;
    native->count = kept + added;
    return true;
}

static bool copy_native(struct native_stack *native, const struct stack_view *view, size_t kept) {
    if (!resize_native(native, kept, view->depth - kept))
        return false;
    for (size_t i = kept; i < view->depth; i++) {
        uintptr_t return_addr = frame_address(view->frames[i].value);
        native->frames[i] = (struct native_frame){
            .return_addr = return_addr,
            .return_slot = return_addr == WIRE_FRAME_CUT ? NULL : view->frames[i].slot};
    }
    native->view = view;
    return true;
}

// Sends the frames from `merge` on. Those that the record has no room for go ahead of it.
static bool put_frames(struct ring_writer *writer, const struct stack_record *record,
                       struct merge merge, bool is_cut) {
    size_t left = count_after(merge) + is_cut;
    size_t keep = is_cut ? 0 : count_before(merge);
    uint64_t stamp = tracer_stamp(); // Not the record's: functions may have been defined since.
    for (bool is_last = false; !is_last;) {
        is_last = left <= WIRE_MAX_PUSH;
        size_t count = is_last ? left : WIRE_MAX_PUSH;
        uint64_t *word = stack_record_begin(writer, is_last ? record : NULL, keep, count, stamp);
        if (!word)
            return false;
        const uint64_t *end = word + count;
        if (is_cut && keep == 0)
            *word++ = WIRE_FRAME_CUT;
        while (word < end)
            *word++ = take_next(&merge);
        ring_writer_publish(writer, word);
        keep += count;
        left -= count;
    }
    return true;
}

static struct script_stack *read_scripts(struct mixed_stack *mixed, struct thread *writing) {
    const struct script_reader *reader = atomic_load(&script_sources.reader);
    if (reader)
        reader->read(writing, &mixed->native, &mixed->read);
    if (mixed->native.purpose == STACK_FOR_CRASH) // The program's own code must not run then.
        return &mixed->read;
    struct script_stack *walked = walked_scripts_read(&mixed->walked, writing, &mixed->native);
    return walked ? walked : &mixed->read;
}

bool mixed_stack_is_told_by_hash(const struct thread *writing) {
    const struct mixed_stack *mixed = writing->mixed;
    return mixed->last_sent == &mixed->read && !mixed->read.is_passing;
}

bool mixed_stack_put(struct thread *writing, const struct stack_view *native,
                     enum stack_purpose purpose, const struct stack_record *record) {
    if (UNLIKELY(!writing->mixed))
        writing->mixed = system_map(sizeof *writing->mixed);
    struct mixed_stack *mixed = writing->mixed;
    if (!mixed)
        return false;
    // Cleared meanwhile, in case a signal handler jumps out of here.
    const struct script_stack *last_sent = mixed->last_sent;
    mixed->last_sent = NULL;
    size_t shared = unwinder_report(&writing->unwinder, native);
    if (!copy_native(&mixed->native, native, last_sent ? shared : 0))
        return false;
    mixed->native.purpose = purpose;
    struct script_stack *scripts = read_scripts(mixed, writing);
    if (scripts->lacks_name)
        return false;

    struct merge merge = {.native = &mixed->native, .scripts = scripts};
    bool is_same_list =
        scripts == last_sent && scripts->left_out.start_addr == mixed->left_out_addr;
    mixed->left_out_addr = scripts->left_out.start_addr;
    count_interpreter_frames(&mixed->native, scripts, is_same_list ? mixed->native.kept : 0);
    bool is_cut = scripts->is_cut || count_after(merge) > WIRE_MAX_FRAMES;
    if (UNLIKELY(is_cut)) {
        if (scripts->is_cut && scripts->count)
            merge.native_count = scripts->frames[0].native_depth;
        while (count_after(merge) > WIRE_MAX_FRAMES)
            take_next(&merge);
    } else if (is_same_list && mixed->native.kept) {
        skip_unchanged(&merge);
    }
    if (!put_frames(&writing->writer, record, merge, is_cut))
        return false;
    scripts->unchanged_count = scripts->count;
    scripts->unchanged_depth = SIZE_MAX;
    mixed->last_sent = is_cut ? NULL : scripts;
    return true;
}
