#include "base/text/text_file.h"

#include "base/memory.h"
#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// JSON starts with an ASCII character, so without a mark its zero bytes tell.
static const char *encoding_of(const unsigned char *start, size_t size) {
    if (size >= 4 && !start[2] && !start[3] && (!start[1] || start[0] == 0xff))
        return "UTF-32LE";
    if (size >= 4 && !start[0] && !start[1])
        return "UTF-32BE";
    if (size >= 2 && (start[0] == 0xff || !start[1]))
        return "UTF-16LE";
    return size >= 2 && (start[0] == 0xfe || !start[0]) ? "UTF-16BE" : "UTF-8";
}

char *text_decode(const char *bytes, size_t size, struct error *err) {
    static const char mark[] = "\xef\xbb\xbf";
    const char *encoding = encoding_of((const unsigned char *)bytes, size);
    size_t room = 2 * size;
    CLEANUP(memory_cleanup) char *text = memory_zeroed(room + 1, 1);
    char *in = (char *)bytes, *out = text;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        error_from_errno(err, "cannot read %s here", encoding);
        return NULL;
    }
    bool is_text = iconv(converter, &in, &size, &out, &room) != (size_t)-1;
    iconv_close(converter);
    if (is_text && text + strlen(text) == out) {
        const char *start = text;
        while (strncmp(start, mark, strlen(mark)) == 0)
            start += strlen(mark);
        return memory_copy_text(start);
    }
    size_t line = 1;
    for (const char *at = text; *at; at++)
        line += *at == '\n';
    error_set(err, "line %zu: it is not %s text", line, encoding);
    error_add_hint(err, "save the file as UTF-8");
    return NULL;
}

bool text_file_read(const char *path, char **text, struct error *err) {
    struct stat status;
    *text = NULL;
    if (stat(path, &status) != 0 && (errno == ENOENT || errno == ENOTDIR))
        return true;
    errno = EISDIR;
    CLEANUP(fd_cleanup) int fd = file_open_regular(path);
    if (fd < 0)
        return error_from_errno(err, "it cannot be opened");
    if (status.st_size > TEXT_FILE_MOST_BYTES) {
        error_set(err, "it is larger than 1 MiB");
        return error_add_hint(err, "check that it is the right file");
    }
    CLEANUP(memory_cleanup) char *bytes = memory_zeroed((size_t)status.st_size, 1);
    if (!file_read_at(fd, bytes, (size_t)status.st_size, 0))
        return error_from_errno(err, "reading failed");
    return (*text = text_decode(bytes, (size_t)status.st_size, err)) != NULL;
}

bool text_file_replace(const char *path, const char *text, struct error *err) {
    CLEANUP(memory_cleanup) char *real_path = realpath(path, NULL);
    CLEANUP(memory_cleanup) char *draft = memory_format("%s.XXXXXX", real_path ? real_path : path);
    CLEANUP(fd_cleanup) int fd = mkostemp(draft, O_CLOEXEC);
    if (fd >= 0 && file_write_all(fd, text, strlen(text)) && fsync(fd) == 0 &&
        rename(draft, real_path ? real_path : path) == 0)
        return true;
    error_from_errno(err, "cannot write %s", path);
    if (fd >= 0)
        unlink(draft);
    return error_add_hint(err, "check its directory's permissions and room; it is unchanged");
}
