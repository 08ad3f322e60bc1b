// A demangled function's qualified name alone: "game::Pool::grow" for
// "void game::Pool<int>::grow(unsigned long) [clone .cold]".
#pragma once

// The caller frees it.
char *bare_name(const char *function);
