#include "viewer/page.h"

#include "base/memory.h"
#include "base/os/os.h"
#include "base/text/json_writer.h"

#include <locale.h>

__attribute__((constructor)) static void start(void) {
    memory_set_failure_handler(host_out_of_memory);
    // wasi-libc's iconv() writes UTF-8 through the locale, and corrupts memory in the C locale.
    setlocale(LC_CTYPE, "C.UTF-8");
}

void *page_allocate(size_t size) {
    return memory_zeroed(size, 1);
}

void page_reply_with_error(enum status status, const struct error *err) {
    struct text_stream body;
    struct json_writer json = {.out = text_stream_open(&body)};
    json_begin_object(&json, NULL);
    json_string(&json, "error", err->message);
    json_string(&json, "hint", err->hint);
    json_end_object(&json);
    CLEANUP(memory_cleanup) char *text = text_stream_close(&body);
    host_reply(status, text, body.length);
}
