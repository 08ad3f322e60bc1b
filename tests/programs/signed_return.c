// Says whether the return address that it saved on aarch64 has a signature in its top bits.
#include "common.h"

FRAME static bool is_signed(void) {
    const uintptr_t *frame = keep(__builtin_frame_address(0));
    return frame[1] >> 48 != 0;
}

FRAME static bool from_another_depth(size_t size) {
    char padding[size];
    keep(padding);
    return opaque(is_signed());
}

// One signature in 128 is zero.
int main(void) {
    bool has_seen = false;
    for (size_t size = 16; size < 256; size += 16)
        has_seen |= from_another_depth(size);
    say(has_seen ? "signed" : "plain");
    return 0;
}
