#include "runtime/write/notices.h"

#include "runtime/write/events.h"
#include "runtime/write/stack_writer.h"

#include <string.h>

static bool put_notice(struct thread *writing, struct caller caller, struct notice notice) {
    notice.has_caller = caller.return_slot && stack_writer_put_caller(writing, caller);
    if (!ring_writer_put(&writing->writer, &notice))
        return false;
    if (notice.kind == WIRE_SCOPE_ENTER) {
        const struct wire_scope_enter *scope = notice.fields;
        writing->sent_scope = scope->token;
    }
    return true;
}

void notice_send(struct thread *thread, struct caller caller, const struct notice *notice) {
    struct thread *writing = thread ? thread_enter(thread, CALLER().return_slot) : NULL;
    bool is_sent = writing && put_notice(writing, caller, *notice);
    if (writing)
        thread_leave(writing);
    if (!is_sent)
        events_count_drop();
}

void notice_thread_renamed(uint32_t tid, const char *name) {
    struct wire_thread_name fields = {.tid = tid};
    memcpy(fields.name, name, strnlen(name, sizeof fields.name - 1));
    notice_send(
        thread_current(), NO_CALLER,
        &(struct notice){.kind = WIRE_THREAD_NAME, .need = RECORD_REQUIRED, .fields = &fields});
}

void notice_warning(enum lack_kind kind, const char *text) {
    struct notice warning = notice_of_lack(kind, text);
    notice_send(thread_current(), NO_CALLER, &warning);
}
