#include "record/linux/image/image_control.h"

#include "base/os/file.h"
#include "wire/control.h"

#include <stdio.h>
#include <unistd.h>

void image_control_listen(struct image *image) {
    if (image->control_fds[0] < 0)
        image->control_fds[0] = control_listen((uint32_t)image->arrival.pid);
    if (image->control_fds[1] < 0 && image_stands_for_run(image))
        image->control_fds[1] = control_listen((uint32_t)getpid());
}

void image_control_close(struct image *image) {
    for (size_t i = 0; i < COUNT_OF(image->control_fds); i++) {
        fd_cleanup(&image->control_fds[i]);
        image->control_fds[i] = -1;
    }
}

static const char *add_mark(void *context, const char *label) {
    struct image *image = context;
    return !image->has_failed && recording_mark(&image->recording, label) ? CONTROL_DONE
                                                                          : CONTROL_HAS_STOPPED;
}

static const char *set_paused(void *context, bool is_paused) {
    struct image *image = context;
    return !image->has_failed && recording_set_paused(&image->recording, is_paused)
               ? CONTROL_DONE
               : CONTROL_HAS_STOPPED;
}

static const char *add_snapshot(void *context) {
    struct image *image = context;
    struct error err;
    if (image->has_failed)
        return CONTROL_HAS_STOPPED;
    if (recording_snapshot(&image->recording, &err))
        return CONTROL_DONE;
    snprintf(image->reply, sizeof image->reply, "%s\n%s", err.message, err.hint);
    return image->reply;
}

void image_control_serve(struct image *image, int listening_fd) {
    control_serve(listening_fd,
                  &(struct control_handlers){image, add_mark, add_snapshot, set_paused});
}
