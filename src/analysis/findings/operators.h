// Tells a call of malloc or free that only seems plain, because it came from an operator new or
// delete that the hooks did not see: one of a library that has a private copy of them.
#pragma once

#include "trace/model/catalog.h"

// By module. The caller frees it.
bool *modules_with_unseen_operators(const struct catalog *catalog);

// For the stack of a call that was recorded as plain.
bool may_be_unseen_operator(const struct catalog *catalog, const bool *modules,
                            struct stack_id stack);
