// The pages of web/, bundled into the executable.
#pragma once

#include "base/containers/array.h"
#include "base/error.h"

#include <stdio.h>

struct page {
    const char *script, *style;
    const char *policy; // Lets just that script and that style run, and loads nothing.
};

extern const struct page PAGE_APP;    // web/src/app/main.tsx, which may talk to its own server.
extern const struct page PAGE_VIEWER; // web/src/viewer/main.tsx, which has the engine inside.

// Fails in a build that had no compiler for WebAssembly.
bool page_require_viewer(struct error *err);

// These write one HTML file that needs no other: page_begin(), then any facts and files, which
// web/src/viewer/contents.ts reads, and page_end(). Texts may be any. The caller checks the stream.
void page_begin(FILE *out, const struct page *page, const char *title);
void page_put_fact(FILE *out, const char *name, const char *value);
void page_put_file(FILE *out, const char *name, const void *bytes, size_t size);
void page_end(FILE *out, const struct page *page);
