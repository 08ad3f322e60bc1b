// Keeps the runtime's memory out of a program's mlockall(), whose limit is often only 8 MiB.
#pragma once

// As `lock_all`, which is mlockall(), would be in a process without the runtime.
int locked_memory_lock_all(int (*lock_all)(int flags), int flags);
