#include "base/text/text_file.h"

#include "base/os/os.h"
#include "base/text/encoding.h"

bool text_file_read(const char *path, char **text, struct error *err) {
    *text = NULL;
    if (source_is_missing(path))
        return true;
    CLEANUP(source_cleanup) struct source *source = source_open(path, err);
    if (!source)
        return error_add_hint(err, "name a text file that you may read");
    uint64_t size = source_size_bytes(source);
    if (size > TEXT_FILE_MOST_BYTES) {
        error_set(err, "it is larger than 1 MiB");
        return error_add_hint(err, "check that it is the right file");
    }
    CLEANUP(memory_cleanup) char *bytes = memory_zeroed((size_t)size, 1);
    size_t read_bytes;
    if (!source_read(source, 0, bytes, (size_t)size, &read_bytes, err))
        return false;
    *text = text_decode(bytes, read_bytes, err);
    return *text != NULL;
}
