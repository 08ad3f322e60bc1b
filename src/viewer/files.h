// The files that the page was given.
#pragma once

#include "engine/opener.h"

// For those that page_add() has taken, which are then all traces or dumps.
extern const struct opener PAGE_FILES_OPENER;
