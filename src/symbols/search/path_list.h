// The paths that a search tries, in order and each once. A zeroed list is empty.
#pragma once

#include "base/containers/array.h"

typedef ARRAY(char *) path_list;

// Returns the path, which the list owns, or NULL if the list had it already.
const char *path_list_add(path_list *list, const char *format, ...) PRINTF_FORMAT(2, 3);
void path_list_free(path_list *list);

// For a message: "a, b and c", with only the first few of a long list. The caller frees it.
char *path_list_describe(const path_list *list);
