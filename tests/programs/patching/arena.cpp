// A game's allocators, as C++ writes them.
#include "../common.h"

#include <new>

namespace game {

struct Arena {
    alignas(16) char space[4096];
    size_t used = 0;

    FRAME void *take(size_t size) {
        if (size > sizeof space - used)
            throw std::bad_alloc();
        used += size;
        return space + used - size;
    }

    FRAME void *overloaded(size_t size) {
        return keep(space + size);
    }
    FRAME void *overloaded(size_t size, int) {
        return keep(space + size);
    }
};

} // namespace game

static game::Arena arena;

FRAME void takes() {
    announce(arena.take(64), 64);
    try {
        arena.take(opaque(1 << 20));
        CHECK(false);
    } catch (const std::bad_alloc &) {
    }
    announce(arena.take(32), 32);
    arena.overloaded(1);
    arena.overloaded(2, 0);
    keep(nullptr);
}

int main(int argc, char **argv) {
    SCENARIO(takes)
    return NO_SUCH_SCENARIO;
}
