// The scopes that the runtime's tokens stand for. A zeroed table is empty.
#pragma once

#include "trace/write/builder.h"

struct scope_tokens {
    struct map scopes;      // By token.
    ARRAY(uint16_t) depths; // By scope.
    bool has_warned_of_depth, has_warned_of_clash;
};

void scope_tokens_free(struct scope_tokens *tokens);

// Defines a token, or checks it if it is known. Returns its scope.
struct scope_id scope_tokens_enter(struct scope_tokens *tokens, struct builder *builder,
                                   uint64_t token, uint64_t outer, const char *kind,
                                   const char *text);

// 0, no scope, for a token whose definition was lost or came before the recording.
static inline struct scope_id scope_tokens_find(const struct scope_tokens *tokens, uint64_t token) {
    return (struct scope_id){map_get(&tokens->scopes, token)};
}
