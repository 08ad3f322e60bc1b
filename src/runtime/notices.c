#include "runtime/notices.h"

#include "runtime/events.h"

#include <string.h>

static size_t stored_bytes(struct text text) {
    return text.start ? text.length + 1 : 0;
}

static char *store(char *out, struct text text) {
    if (text.start) {
        memcpy(out, text.start, text.length);
        out[text.length] = '\0';
    }
    return out + stored_bytes(text);
}

static bool put_notice(struct thread *writing, const struct notice *notice) {
    bool has_stack = notice->caller.return_slot && events_put_stack(writing, notice->caller);
    size_t text_bytes = stored_bytes(notice->texts[0]) + stored_bytes(notice->texts[1]);
    size_t words = WIRE_HEADER_WORDS + notice->field_count +
                   (text_bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    uint64_t *record = ring_writer_reserve(&writing->writer, words, notice->need);
    if (!record)
        return false;
    record[words - 1] = 0;
    record[0] = wire_header(notice->kind, words, has_stack) | (uint64_t)notice->heap
                                                                  << WIRE_HEAP_SHIFT;
    uint64_t *out = record + WIRE_HEADER_WORDS;
    for (size_t i = 0; i < notice->field_count; i++)
        *out++ = notice->fields[i];
    store(store((char *)out, notice->texts[0]), notice->texts[1]);
    record[1] = session_stamp();
    ring_writer_publish(&writing->writer, record + words);
    if (notice->kind == WIRE_SCOPE_ENTER)
        writing->sent_scope = notice->fields[0];
    return true;
}

void notice_send(struct thread *thread, const struct notice *notice) {
    struct thread *writing = thread ? thread_enter(thread, CALLER().return_slot) : NULL;
    bool is_sent = writing && put_notice(writing, notice);
    if (writing)
        thread_leave(writing);
    if (!is_sent)
        events_count_drop();
}

void notice_thread_renamed(uint32_t tid, const char *name) {
    struct wire_thread_name fields = {.tid = tid};
    memcpy(fields.name, name, strnlen(name, sizeof fields.name - 1));
    struct notice notice = {WIRE_THREAD_NAME, RECORD_REQUIRED,
                            .field_count = sizeof fields / sizeof(uint64_t)};
    memcpy(notice.fields, &fields, sizeof fields);
    notice_send(thread_current(), &notice);
}
