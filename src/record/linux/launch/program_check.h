// Finds the program to record, and says beforehand why it cannot be traced.
#pragma once

#include "base/error.h"

enum program_verdict {
    PROGRAM_IS_TRACEABLE, // As far as its file tells.
    PROGRAM_NOT_FOUND,
    PROGRAM_NOT_RUNNABLE,
    PROGRAM_NOT_TRACEABLE,
};

// Searches PATH as a shell does. The caller frees `*path`. Fills `err` unless it is traceable.
enum program_verdict program_check(const char *name, char **path, struct error *err);
// For a traceable one: the static executable that will run, which is a script's interpreter or the
// program itself, or NULL if that has a loader. The caller frees it.
char *program_static_executable(const char *path);
// For a static program.
bool program_uses_api(const char *path);

// For one that is running already, so that only how it is linked matters.
bool program_check_linking(const char *path, struct error *err);
