// Makes the program that it is linked into record itself.
#include "../api.h"

__attribute__((constructor)) static void start(void) {
    CHECK(memtrace_start_file(getenv("RECORD_TO"), 0) == 0);
}
