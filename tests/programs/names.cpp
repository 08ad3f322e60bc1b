// One allocation beneath a template, a namespace and an inlined function.
#include "common.h"

namespace shop {
template <typename Item> struct Shelf {
    __attribute__((always_inline)) Item *make_room(size_t count) {
        return static_cast<Item *>(keep(new Item[count])); // in make_room
    }

    FRAME void restock(size_t count) {
        make_room(count); // in restock
    }
};
} // namespace shop

int main() {
    shop::Shelf<short>().restock(3000); // in main
}
