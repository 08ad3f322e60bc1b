// Whose code a path or a function's name suggests. Only the texts are looked at, never a file, so a
// trace gives the same answer on any machine.
#pragma once

#include <stdbool.h>

// From the nearest to the user to the furthest.
enum origin {
    ORIGIN_OWN,
    ORIGIN_PACKAGE,  // Installed by the system or by a package manager.
    ORIGIN_STANDARD, // A language's standard library, or the loader.
};

// Each gives ORIGIN_OWN unless it knows better, so a call's origin is the furthest of the three.
enum origin origin_of_file(const char *path);
enum origin origin_of_module(const char *path);
// A file says more than a name, so only the surest names count for a call that has one.
enum origin origin_of_function(const char *function, bool has_file);
enum origin origin_of_generated(const char *language, const char *function, bool has_file);

// Whether a user's pattern names the path, its end, or a directory on it.
bool origin_pattern_matches_path(const char *pattern, const char *path);
