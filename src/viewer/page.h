// The engine's shell in a browser: what the page's worker calls (web/src/viewer/engine.ts),
// and how it gets its replies. Statuses and bodies are those of the HTTP API, so that the UI need
// not know which of the two it talks to.
#pragma once

#include "base/error.h"
#include "base/os/wasm/host.h"

#define PAGE_FUNCTION(name) __attribute__((export_name(name)))

enum status {
    STATUS_DONE = 200,
    STATUS_MALFORMED = 400,
    STATUS_NOT_FOUND = 404,
    STATUS_FAILED = 422
};

// A call below ends with this. The body is JSON.
HOST_FUNCTION("reply") void host_reply(enum status status, const char *body, size_t body_bytes);
// From now on, the file that is being added is this one, which it was converted to.
HOST_FUNCTION("replace") void host_replace(int fd);
// It does not return.
HOST_FUNCTION("outOfMemory") void host_out_of_memory(void);

// Room for a call's argument, which that call frees.
PAGE_FUNCTION("allocate") void *page_allocate(size_t size);

// Looks at a file that the page was given, converts it if need be, and replies with its entry in
// the list of traces.
PAGE_FUNCTION("add") void page_add(char *name);

// A request is words that follow each other, each with its NUL, and then an empty one. They are
// pairs of a name and a value: the query and the file, and then each parameter.
PAGE_FUNCTION("ask") void page_ask(char *words, bool keeps_session);
// Whether more such requests are likely, so that a session is worth keeping. It does not reply.
PAGE_FUNCTION("isRepeated") bool page_is_repeated(char *words);

void page_reply_with_error(enum status status, const struct error *err);
