// An indexer that frees nearly all that it reads, and still keeps the memory. docs/guide.md finds
// out why.
#include <stdlib.h>
#include <string.h>

enum { DOCUMENTS = 20000, DOCUMENT_BYTES = 4000, TITLE_BYTES = 40 };

char *texts[DOCUMENTS], *titles[DOCUMENTS];

static char *read_text(void) {
    return memset(malloc(DOCUMENT_BYTES), 'x', DOCUMENT_BYTES);
}

static char *copy_title(const char *text) {
    return memcpy(malloc(TITLE_BYTES), text, TITLE_BYTES);
}

int main(void) {
    for (int i = 0; i < DOCUMENTS; i++) {
        texts[i] = read_text();
        titles[i] = copy_title(texts[i]);
    }
    for (int i = 0; i < DOCUMENTS; i++)
        free(texts[i]);
}
