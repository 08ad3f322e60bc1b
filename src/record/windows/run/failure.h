// How memtrace-run ends when it cannot do its job. The statuses are those of `memtrace record`.
#pragma once

#include "wire/windows/win32.h"

enum { STATUS_OWN_FAILURE = 125, STATUS_CANNOT_RUN = 126, STATUS_NOT_THERE = 127 };

// To the standard error, in UTF-8 unless that is a console.
void say(const char *label, const char *subject, const char *text);
// The system's words for an error, which last until the next call.
const char *system_error_text(DWORD error);

// A program that has been made but has not begun to run is ended too.
void failure_ends_process(HANDLE process);
_Noreturn void fail(int status, const char *subject, const char *cause, const char *hint);
