// Gives memtrace's stacks the functions, files and lines of the running Python code.
#pragma once

// Call it when the interpreter starts, and again after each soft reset.
void python_frames_start(void);
