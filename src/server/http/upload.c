#include "server/http/upload.h"

#include "base/os/file.h"
#include "base/os/file_system.h"
#include "base/text/units.h"
#include "server/http/listing.h"
#include "server/library/file_names.h"

#include <fcntl.h>
#include <unistd.h>

struct upload {
    char *name, *path;
    int fd;
    uint64_t room_bytes, written_bytes;
    enum outcome outcome; // After a failure, the rest of the body is passed over.
    struct error err;
};

void upload_destroy(struct upload *upload) {
    if (!upload)
        return;
    fd_cleanup(&upload->fd);
    if (upload->path)
        unlink(upload->path);
    free(upload->path);
    free(upload->name);
    free(upload);
}

static bool has_room_for(struct upload *upload, uint64_t bytes) {
    if (bytes <= upload->room_bytes)
        return true;
    upload->outcome = OUTCOME_TOO_LARGE;
    error_set(&upload->err, "%s does not fit: the server has room for %s", upload->name,
              format_size(upload->room_bytes).text);
    return error_add_hint(&upload->err, "delete other traces, or use `memtrace open` on the file");
}

static void fail_to_write(struct upload *upload) {
    upload->outcome = OUTCOME_FAILED;
    error_from_errno(&upload->err, "the server cannot store %s", upload->name);
    error_add_hint(&upload->err, "check its directory's permissions and free space");
}

static void create_file(struct http_server *server, struct upload *upload) {
    const char *directory = library_upload_directory(server->library, &upload->err);
    if (!directory) {
        upload->outcome = OUTCOME_FAILED;
        return;
    }
    CLEANUP(memory_cleanup) char *path = memory_format("%s/.upload-XXXXXX", directory);
    upload->fd = mkostemp(path, O_CLOEXEC);
    if (upload->fd >= 0)
        upload->path = TAKE(path);
    uint64_t free_bytes;
    if (upload->fd < 0 || !file_free_bytes(upload->fd, &free_bytes)) {
        fail_to_write(upload);
        return;
    }
    uint64_t quota = server->quota_bytes ? server->quota_bytes : UINT64_MAX;
    upload->room_bytes =
        min_u64(free_bytes, quota - min_u64(quota, library_bytes(server->library)));
}

void upload_begin(struct http_server *server, struct http_request *request, const char *name,
                  uint64_t expected_bytes) {
    struct upload *upload = memory_zeroed(1, sizeof *upload);
    *upload = (struct upload){
        .name = memory_copy_text(name ? name : ""), .fd = -1, .outcome = OUTCOME_DONE};
    if (!*upload->name) {
        upload->outcome = OUTCOME_MALFORMED;
        error_usage(&upload->err, "the file has no name");
        error_add_hint(&upload->err, "POST it to /api/traces?name=NAME");
    } else if (!file_name_check(upload->name, &upload->err)) {
        upload->outcome = OUTCOME_MALFORMED;
    } else {
        create_file(server, upload);
    }
    if (upload->outcome == OUTCOME_DONE && has_room_for(upload, expected_bytes)) {
        request->upload = upload;
        return;
    }
    reply_with_error(request, upload->outcome, &upload->err);
    upload_destroy(upload);
}

void upload_add(struct upload *upload, const char *bytes, size_t count) {
    if (upload->outcome != OUTCOME_DONE)
        return;
    upload->written_bytes += count;
    if (has_room_for(upload, upload->written_bytes) && !file_write_all(upload->fd, bytes, count))
        fail_to_write(upload);
}

void upload_end(struct http_server *server, struct http_request *request) {
    struct upload *upload = request->upload;
    CLEANUP(memory_cleanup) char *name = NULL;
    if (close(upload->fd) != 0 && upload->outcome == OUTCOME_DONE)
        fail_to_write(upload);
    upload->fd = -1;
    if (upload->outcome == OUTCOME_DONE)
        upload->outcome =
            library_adopt(server->library, upload->path, upload->name, &name, &upload->err);
    if (upload->outcome == OUTCOME_DONE) {
        free(TAKE(upload->path));
        listing_reply_with_one(server, request, name);
    } else {
        reply_with_error(request, upload->outcome, &upload->err);
    }
    upload_destroy(TAKE(request->upload));
}
