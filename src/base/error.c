#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

PRINTF_FORMAT(3, 0)
static void fill(struct error *err, enum error_kind kind, const char *format, va_list arguments) {
    err->kind = kind;
    err->hint[0] = '\0';
    vsnprintf(err->message, sizeof err->message, format, arguments);
}

static void append_cause(struct error *err, const char *cause) {
    size_t used = strlen(err->message);
    snprintf(err->message + used, sizeof err->message - used, ": %s", cause);
}

bool error_set(struct error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fill(err, ERROR_FAILURE, format, arguments);
    va_end(arguments);
    return false;
}

bool error_usage(struct error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fill(err, ERROR_USAGE, format, arguments);
    va_end(arguments);
    return false;
}

bool error_damaged(struct error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fill(err, ERROR_DAMAGED, format, arguments);
    va_end(arguments);
    return false;
}

bool error_from_errno(struct error *err, const char *format, ...) {
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    fill(err, ERROR_FAILURE, format, arguments);
    va_end(arguments);
    append_cause(err, strerror(cause));
    errno = cause;
    return false;
}

bool error_add_context(struct error *err, const char *format, ...) {
    char cause[sizeof err->message];
    memcpy(cause, err->message, sizeof cause);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    append_cause(err, cause);
    return false;
}

bool error_add_hint(struct error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->hint, sizeof err->hint, format, arguments);
    va_end(arguments);
    return false;
}
