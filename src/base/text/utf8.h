// Text from a traced program is any bytes; output must be valid UTF-8.
#pragma once

#include <stddef.h>

// The length of the well-formed character that starts here, or 0 if there is none.
size_t utf8_character_length(const char *text);
