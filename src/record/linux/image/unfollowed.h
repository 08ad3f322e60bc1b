// Says why a child, or the program after an exec, is not recorded.
#pragma once

#include "base/error.h"
#include "wire/pool.h"

void unfollowed_explain(enum pool_unfollowed reason, struct error *warning);
