// Serves `memtrace mark`, `snapshot`, `pause` and `resume` for an image that is recorded to a file.
#pragma once

#include "record/linux/image/image.h"

// Takes the names that have become free.
void image_control_listen(struct image *image);
void image_control_serve(struct image *image, int listening_fd);
void image_control_close(struct image *image);

// Whether it also answers to the recorder's process id.
static inline bool image_stands_for_run(const struct image *image) {
    return image->number == 1 || image->arrival.pid == image->family->first_pid;
}
