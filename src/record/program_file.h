// The file of the program that is recorded.
#pragma once

// A descriptor that tells it from other files, even if it may only be run. -1 if there is none.
int program_file_open(const char *path);
