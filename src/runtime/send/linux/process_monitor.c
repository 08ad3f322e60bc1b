#include "runtime/send/surroundings.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void surroundings_set_inside(struct surroundings *surroundings) {
    surroundings->is_inside = true;
    surroundings->pids[0] = (uint32_t)getpid();
}

void surroundings_open(struct surroundings *surroundings) {
    for (size_t i = 0; i < SURROUNDINGS_CONTROLS; i++)
        if (surroundings->pids[i] && own_file_fd(&surroundings->controls[i]) < 0)
            own_file_adopt(&surroundings->controls[i], control_listen(surroundings->pids[i]));
}

void surroundings_close(struct surroundings *surroundings) {
    own_file_close(&surroundings->smaps);
    own_file_close(&surroundings->pagemap);
    own_file_close(&surroundings->status);
    for (size_t i = 0; i < SURROUNDINGS_CONTROLS; i++)
        own_file_close(&surroundings->controls[i]);
}

bool surroundings_survey(void *context, struct page_runs *runs) {
    struct surroundings *surroundings = context;
    // Of this thread, since the process's own are empty once its first thread has ended.
    if (surroundings->is_inside) {
        own_file_reopen(&surroundings->smaps, "/proc/thread-self/smaps", O_RDONLY);
        own_file_reopen(&surroundings->pagemap, "/proc/thread-self/pagemap", O_RDONLY);
    }
    surroundings->files.smaps_fd = own_file_fd(&surroundings->smaps);
    surroundings->files.pagemap_fd = own_file_fd(&surroundings->pagemap);
    return smaps_survey(&surroundings->files, runs);
}

void surroundings_serve(struct surroundings *surroundings,
                        const struct control_handlers *handlers) {
    surroundings_open(surroundings); // The program may have closed them.
    for (size_t i = 0; i < SURROUNDINGS_CONTROLS; i++)
        if (surroundings->controls[i].is_open)
            control_serve(surroundings->controls[i].fd, handlers);
}

// After main() has called pthread_exit(), the process ends with its last thread.
bool surroundings_are_deserted(struct surroundings *surroundings) {
    enum { FIELDS_TO_THREAD_COUNT = 18 };
    if (!surroundings->is_inside)
        return false;
    char line[512] = "";
    int fd = own_file_reopen(&surroundings->status, "/proc/self/stat", O_RDONLY);
    const char *field = pread(fd, line, sizeof line - 1, 0) > 0 ? strrchr(line, ')') : NULL;
    if (!field || strncmp(field, ") Z", 3) != 0)
        return false;
    for (int i = 0; field && i < FIELDS_TO_THREAD_COUNT; i++)
        field = strchr(field + 1, ' ');
    return field && strtol(field, NULL, 10) == 2;
}
