// Gets a recording's last events out when the program crashes. Only signals that the program does
// not handle are caught, and each then ends the process as it would have.
#pragma once
#include <stdbool.h>

void crash_flush_install(void);
void crash_flush_remove(void);
bool crash_flush_is_ours(void (*handler)(int));
