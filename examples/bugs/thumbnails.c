// A viewer that loses the pixels of each picture that is damaged. docs/guide.md finds the leak.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { PICTURES = 500, THUMBNAIL_BYTES = 128 * 128 * 4 };

static bool decode(int picture, unsigned char *pixels) {
    pixels[0] = (unsigned char)picture;
    return picture % 20 != 0;
}

static bool show_thumbnail(int picture) {
    unsigned char *pixels = malloc(THUMBNAIL_BYTES);
    if (!decode(picture, pixels))
        return false; // NOLINT(clang-analyzer-unix.Malloc): nobody frees the pixels.
    free(pixels);
    return true;
}

int main(void) {
    int shown = 0;
    for (int picture = 1; picture <= PICTURES; picture++)
        shown += show_thumbnail(picture);
    printf("Showed %d pictures.\n", shown);
}
