#include "base/os/serial.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

bool serial_is_named_by(const char *name) {
    struct stat status;
    return stat(name, &status) == 0 && S_ISCHR(status.st_mode);
}

static bool set_speed(struct termios *settings, uint64_t baud) {
    // A small number would be taken for one of the constants such as B9600.
    return baud >= 300 && baud <= UINT32_MAX && cfsetspeed(settings, (speed_t)baud) == 0;
}

bool serial_has_rate(uint64_t baud) {
    return set_speed(&(struct termios){0}, baud);
}

static bool set_up_serial(int fd, const char *name, uint64_t baud, struct error *err) {
    struct termios settings;
    // Only the user's own terminal has a session, and Ctrl-C has to keep working there.
    if (tcgetattr(fd, &settings) != 0 || tcgetsid(fd) >= 0) {
        error_set(err, "cannot read %s: it is not a regular file or a serial port", name);
        return error_add_hint(err, "name a recording, or a port such as /dev/ttyACM0");
    }
    cfmakeraw(&settings);
    settings.c_iflag &= ~(tcflag_t)IXOFF;
    settings.c_cflag = (settings.c_cflag & ~(tcflag_t)(CRTSCTS | CSTOPB)) | CLOCAL | CREAD;
    if (set_speed(&settings, baud) && tcsetattr(fd, TCSANOW, &settings) == 0)
        return true;
    error_from_errno(err, "cannot set %s to %" PRIu64 " baud", name, baud);
    return error_add_hint(err, "give --baud a rate that the adapter has");
}

int serial_open(const char *name, uint64_t baud, struct error *err) {
    int fd = open(name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0) {
        int cause = errno;
        error_from_errno(err, "cannot read %s", name);
        error_add_hint(err, cause == EACCES  ? "join the group that owns it, which is often dialout"
                            : cause == EBUSY ? "close the terminal program that has it open"
                                             : "check that the device is plugged in");
        return -1;
    }
    if (set_up_serial(fd, name, baud, err))
        return fd;
    close(fd);
    return -1;
}
