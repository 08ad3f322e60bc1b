// Loses 1,000 of GLib's slices, among many that it frees in each way.
#include "../common.h"

#include <glib.h>

static GSList *kept;

FRAME static void lose(void) {
    for (int i = 0; i < 1000; i++)
        keep(i % 2 ? g_slice_alloc(24) : g_slice_alloc0(24));
}

FRAME static void use(void) {
    GSList *list = NULL;
    for (int i = 0; i < 500; i++) {
        list = g_slist_prepend(list, NULL);
        kept = g_slist_prepend(kept, NULL);
        g_slice_free1(sizeof *list, g_slice_copy(sizeof *list, list));
    }
    g_slist_free(list);
    keep(NULL);
}

int main(void) {
    use();
    lose();
    use();
}
