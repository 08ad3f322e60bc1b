// Windows' own headers, and what the runtime and the launcher both need of them.
#pragma once

#include "wire/compiler.h"

#ifndef _WIN32_WINNT
#define _WIN32_WINNT 0x0602 // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#endif
#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif

#include <stdbool.h>
#include <windows.h>

// Our memory is reserved with this and committed with another, by which a survey knows it.
enum { WIN32_OWN_PROTECTION = PAGE_READONLY };

typedef void any_function(void);

// Of a system library that is loaded, or NULL.
any_function *win32_function(const wchar_t *library, const char *name);
int win32_errno_of(DWORD error);

// `length` is -1 for a text that a NUL ends. It cuts what does not fit. Returns the bytes before
// the NUL.
size_t win32_to_utf8(const wchar_t *text, ptrdiff_t length, char *out, size_t capacity);
// Of the CPU or the system, as an exit code.
bool win32_is_exception(DWORD code);
