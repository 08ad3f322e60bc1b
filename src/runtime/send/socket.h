// A TCP socket that never blocks and raises no signal. Failures are errno values.
#pragma once

#include "runtime/send/endpoint.h"

enum { SOCKET_READABLE = 1, SOCKET_WRITABLE = 2 };

// It is writable once connecting has ended, either way.
int socket_start_connecting(struct own_file *own, const union socket_address *address);
// The program may have closed it.
bool socket_is_ours(struct own_file *own);
bool socket_wait(const struct own_file *own, unsigned events, int milliseconds);

// These return a count of bytes, or minus a failure: -EAGAIN when they would have to wait.
ptrdiff_t socket_send(const struct own_file *own, const void *bytes, size_t size_bytes);
ptrdiff_t socket_receive(const struct own_file *own, void *bytes, size_t size_bytes);

void socket_end_sending(const struct own_file *own);
void socket_close(struct own_file *own);
