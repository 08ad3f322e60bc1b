// Names a stack inside a sentence.
#pragma once

#include "analysis/names/frame_names.h"

// "`FUNCTION` (FILE:LINE)", of its own code. The caller frees it.
char *stack_in_words(struct frame_names *names, struct stack_id stack);
