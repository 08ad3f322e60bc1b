#include "record/program_file.h"

#include <fcntl.h>

int program_file_open(const char *path) {
    return open(path, O_PATH | O_CLOEXEC);
}
