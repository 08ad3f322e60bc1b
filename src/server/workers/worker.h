// A worker: a server's child process, which answers requests with the engine. In a process of its
// own a query can be killed at any time, and one that crashes takes no recording with it.
#pragma once

// A server starts `memtrace --worker` as a child (base/os/child.h). See protocol.h.
#define WORKER_FLAG "--worker"

// Until the server hangs up, or has asked nothing for a while. Returns the exit status.
int worker_main(void);
