// Calls each operator new and delete, and announces the blocks in the order they are made.
#include "common.h"

#include <initializer_list>
#include <new>
#include <sys/resource.h>

static const std::align_val_t WIDE{256};
using std::nothrow;

FRAME static void every_operator() {
    operator delete(announce(operator new(11), 11));
    operator delete[](announce(operator new[](12), 12));
    operator delete(announce(operator new(13), 13), 13);
    operator delete[](announce(operator new[](14), 14), 14);
    operator delete(announce(operator new(15, nothrow), 15), nothrow);
    operator delete[](announce(operator new[](16, nothrow), 16), nothrow);
    operator delete(announce(operator new(17, WIDE), 17), WIDE);
    operator delete[](announce(operator new[](18, WIDE), 18), WIDE);
    operator delete(announce(operator new(300, WIDE), 300), 300, WIDE);
    operator delete[](announce(operator new[](512, WIDE), 512), 512, WIDE);
    operator delete(announce(operator new(21, WIDE, nothrow), 21), WIDE, nothrow);
    operator delete[](announce(operator new[](22, WIDE, nothrow), 22), WIDE, nothrow);
    operator delete(announce(operator new(0), 0));
    operator delete[](announce(operator new[](0, nothrow), 0));
    operator delete(announce(operator new(0, WIDE), 0), WIDE);
    operator delete(announce(operator new(1), 1));
    operator delete(keep(nullptr));
    keep(nullptr);
}

FRAME static void after_failure() {
    free(announce(malloc(256), 256));
    operator delete(announce(operator new(31), 31));
    keep(nullptr);
}

FRAME static void throwing() {
    size_t too_much = opaque(SIZE_MAX / 2);
    int caught = 0;
    for (bool is_aligned : {false, true}) {
        try {
            keep(is_aligned ? operator new(too_much, WIDE) : operator new(too_much));
        } catch (const std::bad_alloc &) {
            caught++;
        }
        after_failure();
    }
    CHECK(caught == 2 && !keep(operator new(too_much, nothrow)));
    after_failure();
}

static void *reserve;
static rlimit usual_limit;

FRAME static void release_reserve() {
    operator delete(reserve);
    free(announce(malloc(41), 41));
    setrlimit(RLIMIT_AS, &usual_limit);
    std::set_new_handler(nullptr);
}

// The first attempt fails for lack of address space, and the handler makes the second succeed.
FRAME static void with_new_handler() {
    const size_t size = (64 << 20) + 1;
    reserve = announce(operator new(1000), 1000);
    getrlimit(RLIMIT_AS, &usual_limit);
    rlimit none = {0, usual_limit.rlim_max};
    setrlimit(RLIMIT_AS, &none);
    std::set_new_handler(release_reserve);
    operator delete(announce(operator new(size, WIDE), size), WIDE);
    CHECK(!std::get_new_handler());
}

int main(int argc, char **argv) {
    SCENARIO(every_operator)
    SCENARIO(throwing)
    SCENARIO(with_new_handler)
    return NO_SUCH_SCENARIO;
}
