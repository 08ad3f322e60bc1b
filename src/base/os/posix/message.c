// The part of child.h that is the same everywhere.
#include "base/os/child.h"
#include "base/os/socket.h"

#include <errno.h>

bool message_receive_rest(int socket, void *data, size_t size) {
    for (size_t received = 0; received < size;) {
        ssize_t count = recv(socket, (char *)data + received, size - received, 0);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        received += count > 0 ? (size_t)count : 0;
    }
    return true;
}
