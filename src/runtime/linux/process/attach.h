// What `memtrace record --pid` has a thread of the program call.
#pragma once

// Joins the recorder that has made this descriptor a pool, or with -1 leaves it. What goes wrong is
// left in the pool.
void attach_change(int pool_fd);
