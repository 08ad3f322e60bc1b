// The pages of web/, bundled into the executable.
#pragma once

#include <stddef.h>
#include <stdio.h>

struct page {
    const char *script, *style;
    const char *policy; // Lets just that script and that style run, and loads nothing.
};

extern const struct page PAGE_APP;     // web/src/app/main.tsx, which may talk to its own server.
extern const struct page PAGE_OBJECTS; // web/src/objects/page.tsx
extern const struct page PAGE_EXPORT;  // web/src/export/page.tsx

// Writes one HTML file that needs no other. The title may be any text, and the payload any bytes:
// it is stored compressed, for readPayload() of web/src/payload.ts. The caller checks the stream.
void page_write(FILE *out, const struct page *page, const char *title, const void *payload,
                size_t payload_bytes);
