#include "symbols/windows_modules/pdb_file.h"

#include "base/os/file.h"

#include <string.h>

// A PDB is a set of streams, each in blocks that a directory lists. The directory is in blocks too.
static const char MAGIC[] = "Microsoft C/C++ MSF 7.00\r\n\032DS\0\0";

enum {
    BLOCK_SIZE_OFFSET = 32,
    DIRECTORY_MAP_OFFSET = 52,
    SMALLEST_BLOCK_BYTES = 512,
    LARGEST_BLOCK_BYTES = 65536
};
enum { INFO_STREAM = 1, DEBUG_STREAM = 3, GUID_OFFSET = 12, AGE_OFFSET = 8 };

struct container {
    int fd;
    uint64_t block_bytes;
    bool has_failed;
};

static uint64_t number_at(struct container *file, uint64_t offset) {
    uint8_t bytes[4] = {0};
    file->has_failed |= !file_read_at(file->fd, bytes, sizeof bytes, offset);
    return cursor_fixed(&(struct cursor){.position = bytes, .left = sizeof bytes}, sizeof bytes);
}

static uint64_t directory_word(struct container *file, uint64_t index) {
    uint64_t map = number_at(file, DIRECTORY_MAP_OFFSET) * file->block_bytes;
    uint64_t block = number_at(file, map + 4 * (4 * index / file->block_bytes));
    return number_at(file, block * file->block_bytes + 4 * index % file->block_bytes);
}

// The directory holds the count of streams, their sizes, and then each one's blocks.
static uint64_t stream_start(struct container *file, uint64_t stream) {
    uint64_t count = directory_word(file, 0), index = 1 + count, size_bytes = 0;
    for (uint64_t i = 0; i <= stream; i++) {
        index += (size_bytes + file->block_bytes - 1) / file->block_bytes;
        size_bytes = directory_word(file, 1 + i);
        size_bytes = size_bytes == UINT32_MAX ? 0 : size_bytes;
    }
    file->has_failed |= stream >= count || !size_bytes;
    return directory_word(file, index) * file->block_bytes;
}

bool pdb_file_read_id(int fd, char id[PDB_ID_DIGITS + 1]) {
    char magic[sizeof MAGIC];
    uint8_t guid[16];
    struct container file = {.fd = fd};
    file.block_bytes = number_at(&file, BLOCK_SIZE_OFFSET);
    if (!file_read_at(fd, magic, sizeof magic, 0) || memcmp(magic, MAGIC, sizeof magic) != 0 ||
        file.block_bytes < SMALLEST_BLOCK_BYTES || file.block_bytes > LARGEST_BLOCK_BYTES ||
        !file_read_at(fd, guid, sizeof guid, stream_start(&file, INFO_STREAM) + GUID_OFFSET))
        return false;
    // The other stream's age goes up when a tool adds to the PDB, and the module's does not.
    pdb_id_format(id, (struct cursor){.position = guid, .left = sizeof guid},
                  (uint32_t)number_at(&file, stream_start(&file, DEBUG_STREAM) + AGE_OFFSET));
    return !file.has_failed;
}
