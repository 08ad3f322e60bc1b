// Tells the recorder of heap calls that the runtime cannot see.
#pragma once

// States a gap of unknown size, so that calls which no longer match are not blamed on the program.
// `warning` gives the cause and the remedy; it may be NULL.
void unseen_calls(const char *warning);
