// The tokens that guard a server.
#pragma once

#include "base/error.h"

enum { SECRET_DIGITS = 32 };

struct secret {
    char text[SECRET_DIGITS + 1];
};

bool secret_make(struct secret *secret, struct error *err);
// The user's lasting one, from a file that nobody else can read. It is made on first use.
bool secret_load(struct secret *secret, struct error *err);

// Takes the same time wherever they differ. `given` may be NULL.
bool secrets_match(const char *expected, const char *given);
