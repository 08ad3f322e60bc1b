#include "replay/linux/player/meter.h"

#include "replay/linux/player/status.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The player's stack and globals. Any more at its start is what the allocator has set up.
enum { MOST_OWN_BYTES = 128 << 10 };

static int status_fd, clear_refs_fd;
static uint64_t own_bytes;
static uint64_t stale_high_bytes; // The kernel's high-water mark, if it could not be reset.

static uint64_t bytes_after(const char *status, const char *label) {
    const char *line = strstr(status, label);
    if (!line)
        _exit(PLAYER_CANNOT_MEASURE);
    return strtoull(line + strlen(label), NULL, 10) * 1024;
}

static uint64_t less(uint64_t bytes, uint64_t taken_bytes) {
    return bytes > taken_bytes ? bytes - taken_bytes : 0;
}

// The high-water mark catches a peak between two measurements, such as one inside a realloc.
struct measurement meter_measure(void) {
    static char status[16384];
    ssize_t size = pread(status_fd, status, sizeof status - 1, 0);
    status[size > 0 ? size : 0] = '\0';
    uint64_t anonymous_bytes = bytes_after(status, "\nRssAnon:");
    uint64_t high_bytes = bytes_after(status, "\nVmHWM:");
    uint64_t peak_bytes = anonymous_bytes;
    if (high_bytes > stale_high_bytes)
        peak_bytes += less(high_bytes, bytes_after(status, "\nVmRSS:"));
    static const char reset_high_water_mark = '5';
    stale_high_bytes = write(clear_refs_fd, &reset_high_water_mark, 1) == 1 ? 0 : high_bytes;
    return (struct measurement){.bytes = less(anonymous_bytes, own_bytes),
                                .peak_bytes = less(peak_bytes, own_bytes),
                                .file_bytes = bytes_after(status, "\nRssFile:")};
}

void meter_start(void) {
    status_fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    clear_refs_fd = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);
    uint64_t bytes = meter_measure().bytes;
    own_bytes = bytes < MOST_OWN_BYTES ? bytes : MOST_OWN_BYTES;
}
