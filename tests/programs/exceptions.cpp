// Allocates on the way down, from destructors as an exception passes, and where it is caught.
#include "common.h"

#include <stdexcept>
#include <string>

template <int Path> FRAME static void dive(int depth) {
    std::string local(100 + Path, 'x');
    keep(local.data());
    if (depth == 0)
        throw std::runtime_error(local);
    dive<Path>(depth - 1);
}

int main() {
    for (int round = 0; round < 6; round++) {
        try {
            (round % 2 ? dive<0> : dive<1>)(10);
        } catch (const std::exception &error) {
            keep(std::string(error.what()).data());
        }
    }
}
