#include "record/linux/children/process_tree.h"

#include "base/os/file.h"
#include "record/linux/image/image.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

enum { MOST_IMAGES = 1024, MOST_NAME_BYTES = 40, MOST_MESSAGES = 20 };

static const char SUFFIX[] = ".memtrace";

static bool open_file(struct family *family, const char *program_path, struct error *err) {
    const struct recorder_request *request = family->request;
    struct output_file *file = &family->first_file;
    CLEANUP(fd_cleanup) int program_fd = open(program_path, O_PATH | O_CLOEXEC);
    if (request->output_path && !output_file_check_differs(request->output_path, program_fd, err))
        return false;
    if (request->output_path ? !output_file_open(file, request->output_path, err)
                             : !output_file_create_unique(file, path_base_name(program_path), err))
        return false;
    if (request->recording.keep_bytes && !file->is_regular) {
        error_set(err, "--keep replaces its file again and again, and %s is not a regular file",
                  file->path);
        return error_add_hint(err, "name an ordinary file with -o");
    }
    size_t length = strlen(file->path);
    if (length > strlen(SUFFIX) && strcmp(file->path + length - strlen(SUFFIX), SUFFIX) == 0)
        length -= strlen(SUFFIX);
    bool has_neighbours = file->is_regular &&
                          strncmp(file->path, "/dev/fd/", strlen("/dev/fd/")) != 0 &&
                          strcmp(file->path, "/dev/stdout") != 0;
    family->stem = has_neighbours ? memory_format("%.*s", (int)length, file->path) : NULL;
    return true;
}

bool family_open(struct family *family, const struct recorder_request *request,
                 struct recorder_result *result, const char *program_path, struct error *err) {
    *family = (struct family){request, result, .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                              .mutex = PTHREAD_MUTEX_INITIALIZER,
                              .claim_settled = PTHREAD_COND_INITIALIZER};
    module_symbols_retain(true);
    // `ulimit -v` is meant for the program, but binds us too, and glibc takes 64 MiB for each
    // thread.
    struct rlimit addresses;
    if (getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1);
    if (family->wake_fd < 0)
        return error_from_errno(err, "cannot make an eventfd");
    if (!request->collector)
        return open_file(family, program_path, err);
    struct error absence;
    family->first_forwarding = forwarding_create(request->collector, &absence, err);
    if (family->first_forwarding && *absence.message)
        family_warn(family, &absence);
    return family->first_forwarding != NULL;
}

static void tell(struct family *family, const struct error *message,
                 void (*listener)(const struct error *)) {
    pthread_mutex_lock(&family->mutex);
    size_t known = strings_count(&family->told);
    family->result->has_failed |= listener == family->request->on_failure;
    if (known <= MOST_MESSAGES && strings_add(&family->told, message->message) == known)
        listener(message);
    pthread_mutex_unlock(&family->mutex);
}

void family_fail(struct family *family, const struct error *err) {
    tell(family, err, family->request->on_failure);
}

void family_warn(struct family *family, const struct error *warning) {
    tell(family, warning, family->request->on_warning);
}

static bool has_room(struct family *family) {
    struct error warning;
    if (family->images_begun && !family->stem && !family->request->collector) {
        error_set(&warning,
                  "further processes are not recorded, since the output is no ordinary file");
        error_add_hint(&warning, "name one with -o, or choose the program with --only");
    } else if (family->images.count >= MOST_IMAGES) {
        error_set(&warning, "some processes are not recorded: over %d ran at once", MOST_IMAGES);
        error_add_hint(&warning, "choose some with --only");
    } else {
        return true;
    }
    family_warn(family, &warning);
    return false;
}

void family_add(struct family *family, struct arrival *arrival) {
    bool is_recorded = has_room(family);
    family_supersede(family, arrival->pid, is_recorded);
    if (!is_recorded) {
        arrival_free(arrival);
        return;
    }
    // Most of these are small, and huge pages would have to be zeroed for each.
    if (family->images_begun == 2)
        memory_avoid_huge_pages();
    struct image *image = image_create(family, ++family->images_begun, arrival);
    pthread_mutex_lock(&family->mutex);
    array_each (other, &family->images)
        if ((*other)->number == image->arrival.parent_image)
            fork_claim_make(image, *other);
    array_push(&family->images, image);
    pthread_mutex_unlock(&family->mutex);
    atomic_store(&family->image_count, family->images.count);
    image_start(image);
}

void family_supersede(struct family *family, pid_t pid, bool is_recorded) {
    array_each (image, &family->images) {
        if ((*image)->arrival.pid == pid && !atomic_load(&(*image)->successor)) {
            atomic_store(&(*image)->successor,
                         is_recorded ? SUCCESSOR_RECORDED : SUCCESSOR_UNRECORDED);
            image_wake(*image);
        }
    }
}

size_t family_collect(struct family *family, size_t *running) {
    eventfd_read(family->wake_fd, &(eventfd_t){0});
    size_t kept = *running = 0;
    array_each (image, &family->images) {
        if (atomic_load(&(*image)->has_finished)) {
            image_destroy(*image);
        } else {
            *running += !atomic_load(&(*image)->has_ended);
            family->images.items[kept++] = *image;
        }
    }
    atomic_store(&family->image_count, kept);
    return family->images.count = kept;
}

void family_close(struct family *family) {
    if (!family->request)
        return;
    array_free(&family->images);
    output_file_cleanup(&family->first_file);
    forwarding_destroy(family->first_forwarding);
    strings_free(&family->told);
    free(family->stem);
    fd_cleanup(&family->wake_fd);
    module_symbols_retain(false);
}

bool family_create_file(struct family *family, const char *program, pid_t pid,
                        struct output_file *file, struct error *err) {
    CLEANUP(memory_cleanup)
    char *name = memory_format("%.*s", MOST_NAME_BYTES, path_base_name(program));
    for (char *letter = name; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && !strchr("+-._", *letter))
            *letter = '_';
    CLEANUP(memory_cleanup) char *stem = memory_format("%s.%s.%d", family->stem, name, (int)pid);
    return output_file_create_unique(file, stem, err);
}
