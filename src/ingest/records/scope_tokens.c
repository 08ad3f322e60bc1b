#include "ingest/records/scope_tokens.h"

#include <string.h>

enum { MOST_DEPTH = 1000 };

static const char TOO_DEEP[] =
    "scopes were nested more than 1000 deep, and the inner ones are left out; restore the outer "
    "scopes at the end of each";
static const char CLASH[] =
    "two chains of scopes had one hash, so a job that restored one may show the other";

void scope_tokens_free(struct scope_tokens *tokens) {
    map_free(&tokens->scopes);
    array_free(&tokens->depths);
}

static void warn_once(struct builder *builder, bool *has_warned, const char *text) {
    if (!*has_warned)
        builder_add_note(builder, (struct note){NOTE_WARNING, .text = text});
    *has_warned = true;
}

static bool reads(const struct catalog *catalog, uint32_t scope, const char *kind,
                  const char *text) {
    return strcmp(catalog_text(catalog, catalog->scopes.items[scope].text), text) == 0 &&
           strcmp(catalog_text(catalog, catalog->scopes.items[scope].kind), kind) == 0;
}

uint32_t scope_tokens_enter(struct scope_tokens *tokens, struct builder *builder, uint64_t token,
                            uint64_t outer, const char *kind, const char *text) {
    struct catalog *catalog = builder->catalog;
    uint32_t parent = scope_tokens_find(tokens, outer), scope = scope_tokens_find(tokens, token);
    if (scope && catalog->scopes.items[scope].parent == parent && reads(catalog, scope, kind, text))
        return scope;
    array_extend(&tokens->depths, catalog->scopes.count + 1);
    if (tokens->depths.items[parent] >= MOST_DEPTH) {
        warn_once(builder, &tokens->has_warned_of_depth, TOO_DEEP);
        scope = parent;
    } else {
        if (scope && !reads(catalog, scope, kind, text))
            warn_once(builder, &tokens->has_warned_of_clash, CLASH);
        scope =
            catalog_intern_scope(catalog, (struct scope){parent, strings_add(&catalog->texts, kind),
                                                         strings_add(&catalog->texts, text)});
        tokens->depths.items[scope] = tokens->depths.items[parent] + 1;
    }
    if (token)
        map_put(&tokens->scopes, token, scope);
    return scope;
}
