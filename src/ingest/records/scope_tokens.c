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
        builder_add_lack(builder, LACK_SCOPES, text);
    *has_warned = true;
}

static bool reads(const struct catalog *catalog, struct scope_id scope, const char *kind,
                  const char *text) {
    return strcmp(catalog_text(catalog, catalog_scope(catalog, scope)->text), text) == 0 &&
           strcmp(catalog_text(catalog, catalog_scope(catalog, scope)->kind), kind) == 0;
}

struct scope_id scope_tokens_enter(struct scope_tokens *tokens, struct builder *builder,
                                   uint64_t token, uint64_t outer, const char *kind,
                                   const char *text) {
    struct catalog *catalog = builder->catalog;
    struct scope_id parent = scope_tokens_find(tokens, outer),
                    scope = scope_tokens_find(tokens, token);
    if (id_is_set(scope) && id_equal(catalog_scope(catalog, scope)->parent, parent) &&
        reads(catalog, scope, kind, text))
        return scope;
    array_extend(&tokens->depths, catalog->scopes.count + 1);
    if (tokens->depths.items[parent.value] >= MOST_DEPTH) {
        warn_once(builder, &tokens->has_warned_of_depth, TOO_DEEP);
        scope = parent;
    } else {
        if (id_is_set(scope) && !reads(catalog, scope, kind, text))
            warn_once(builder, &tokens->has_warned_of_clash, CLASH);
        scope =
            catalog_intern_scope(catalog, (struct scope){.parent = parent,
                                                         .kind = catalog_add_text(catalog, kind),
                                                         .text = catalog_add_text(catalog, text)});
        tokens->depths.items[scope.value] = tokens->depths.items[parent.value] + 1;
    }
    if (token)
        map_put(&tokens->scopes, token, scope.value);
    return scope;
}
