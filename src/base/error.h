// The one error convention: a fallible function returns false or NULL and fills the caller's
// struct error. Only the CLI prints it.
#pragma once

#include "base/common.h"

enum error_kind {
    ERROR_FAILURE,
    ERROR_USAGE,   // The request itself is malformed.
    ERROR_DAMAGED, // Part of a file failed its checks; the rest may still be read.
};

struct error {
    enum error_kind kind;
    char message[1024]; // What happened, and to what.
    char hint[1024];    // What to do next; may be empty.
};

// All of these return false, so that `return error_set(...)` ends a failing function.
bool error_set(struct error *err, const char *format, ...) PRINTF_FORMAT(2, 3);
bool error_usage(struct error *err, const char *format, ...) PRINTF_FORMAT(2, 3);
bool error_damaged(struct error *err, const char *format, ...) PRINTF_FORMAT(2, 3);
bool error_from_errno(struct error *err, const char *format, ...) PRINTF_FORMAT(2, 3);
bool error_add_context(struct error *err, const char *format, ...) PRINTF_FORMAT(2, 3);
bool error_add_hint(struct error *err, const char *format, ...) PRINTF_FORMAT(2, 3);
