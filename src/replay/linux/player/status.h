// The player's exit statuses, beside 0 for the end of its input.
#pragma once

enum player_status {
    PLAYER_BAD_INPUT = 2,
    PLAYER_OUT_OF_MEMORY = 70, // The allocator, or the kernel, refused a request.
    PLAYER_OUT_OF_THREADS,
    PLAYER_CANNOT_MEASURE,
};
