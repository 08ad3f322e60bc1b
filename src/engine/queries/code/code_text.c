#include "engine/queries/code/code_text.h"

#include "trace/read/code_reader.h"

#include <string.h>

void code_text_free(struct code_text *code) {
    free(code->file.text);
    array_free(&code->lines);
}

bool code_text_read(struct code_text *code, const struct view *view, struct text_id path,
                    struct module_id module, struct error *err) {
    const struct catalog *catalog = &view->trace->catalog;
    const struct code_finder *finder = &view->request->code_finder;
    *code = (struct code_text){0};
    if (!embedded_code_read(view->trace, catalog_text(catalog, path), &code->file, err))
        return false;
    code->is_embedded = code->file.text != NULL;
    if (!code->is_embedded && finder->find)
        code->file =
            finder->find(finder->context,
                         (struct wanted_code){.catalog = catalog, .path = path, .module = module});
    for (char *rest = code->file.text; rest && *rest;)
        array_push(&code->lines, strsep(&rest, "\n"));
    return true;
}

const char *code_state_name(enum code_state state) {
    static const char *const names[CODE_STATE_COUNT] = {[CODE_MISSING] = "missing",
                                                        [CODE_FOUND] = "found",
                                                        [CODE_SAME] = "same",
                                                        [CODE_NEWER] = "newer",
                                                        [CODE_DIFFERS] = "differs"};
    return names[state];
}
