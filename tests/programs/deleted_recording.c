// Records itself to the file that its argument names, and goes on when its input ends.
#include "common.h"

#include <memtrace/memtrace.h>

int main(int argc, char **argv) {
    CHECK(argc == 2 && memtrace_start_file(argv[1], 0) == 0);
    keep(malloc(4321));
    CHECK(memtrace_flush() == 0);
    say("ready");
    wait_for_line();
    return 0;
}
