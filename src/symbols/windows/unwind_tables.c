#include "symbols/unwind_tables.h"

// Only the files of a running Linux process are ever opened for this.
struct unwind_tables unwind_tables_of_file(int fd) {
    (void)fd;
    return (struct unwind_tables){0};
}
