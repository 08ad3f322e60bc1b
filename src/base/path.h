// Paths as text. Nothing here touches a file.
#pragma once

// The part of a path after its last slash.
const char *path_base_name(const char *path);
// The same for a path that may be from Windows, to show.
const char *path_last_element(const char *path);
