#include "engine/queries/code/quotes.h"

#include "engine/queries/code/code_text.h"

#include <string.h>

// A line with less is not worth reading beside the others.
static const double LEAST_SHARE = 0.05;

typedef ARRAY(struct call) call_array;

void quotes_free(quote_array *quotes) {
    array_each (quote, quotes)
        free(quote->text);
    array_free(quotes);
}

static void collect(void *context, const struct tree_node *node) {
    call_array *calls = context;
    if (node->line)
        array_push(calls, *node->call);
}

static bool has_quote(const quote_array *quotes, const struct call *call) {
    array_each (quote, quotes)
        if (id_equal(quote->path, call->file) && quote->line == call->line)
            return true;
    return false;
}

bool quotes_add(quote_array *quotes, const struct view *view, const struct tally *tally,
                uint64_t top, struct error *err) {
    static const struct axes by_line = {.items = {{.kind = AXIS_LINE}}, .count = 1};
    CLEANUP(array_cleanup) call_array calls = {0};
    tree_walk(
        view->namer, tally,
        (struct tree_options){.axes = &by_line, .top = top, .least_share = LEAST_SHARE, .depth = 1},
        (struct tree_visitor){.enter = collect, .context = &calls});
    array_each (call, &calls) {
        if (has_quote(quotes, call))
            continue;
        CLEANUP(code_text_free) struct code_text code = {0};
        struct module_id module = catalog_frame(&view->trace->catalog, call->frame)->module;
        if (!code_text_read(&code, view, call->file, module, err))
            return false;
        const char *text = code_text_line(&code, call->line);
        if (text)
            array_push(quotes, (struct quote){.path = call->file,
                                              .line = call->line,
                                              .text = memory_copy_text(text + strspn(text, " \t")),
                                              .state = code.file.state});
    }
    return true;
}

void json_quotes(struct json_writer *json, const char *key, const struct catalog *catalog,
                 const quote_array *quotes) {
    json_begin_array(json, key);
    array_each (quote, quotes) {
        json_begin_object(json, NULL);
        json_string(json, "file", catalog_text(catalog, quote->path));
        json_unsigned(json, "line", quote->line);
        json_string(json, "text", quote->text);
        json_string(json, "state", code_state_name(quote->state));
        json_end_object(json);
    }
    json_end_array(json);
}
