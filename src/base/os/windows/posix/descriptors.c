// The part of files.h that works on open files.
#include "base/os/socket.h"
#include "base/os/windows/win32.h"

enum { MOST_BYTES_AT_ONCE = 16 << 20, EXIT_BY_SIGPIPE = 128 + SIGPIPE };

// A lock keeps others from the bytes that it covers, so it is on one that no file has.
static const uint64_t LOCKED_OFFSET = INT64_MAX - 1;
static const int64_t TICKS_PER_SECOND = 10000000, SECONDS_FROM_1601_TO_1970 = 11644473600;

static bool ignores_closed_pipes;

void signal(int number, void (*action)(int)) {
    if (number == SIGPIPE)
        ignores_closed_pipes = action == SIG_IGN;
}

int close(int fd) {
    return is_socket(fd) ? closesocket(socket_to_native(fd)) : _close(fd);
}

int fcntl(int fd, int command, int argument) {
    if (command == F_SETFL) {
        u_long is_non_blocking = (argument & O_NONBLOCK) != 0;
        return is_socket(fd) ? ioctlsocket(socket_to_native(fd), (long)FIONBIO, &is_non_blocking)
                             : 0;
    }
    // INVALID_HANDLE_VALUE also stands for this process, so it could be duplicated.
    HANDLE process = GetCurrentProcess(), file = win32_handle(fd), copy;
    if (file == INVALID_HANDLE_VALUE) {
        errno = EBADF;
        return -1;
    }
    return DuplicateHandle(process, file, process, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS)
               ? win32_adopt(copy)
               : win32_fail();
}

static bool is_serial_port(HANDLE file) {
    return GetFileType(file) == FILE_TYPE_CHAR &&
           GetCommState(file, &(DCB){.DCBlength = sizeof(DCB)});
}

// `place` is NULL for the file's own position.
static ssize_t read_handle(HANDLE file, void *data, size_t size, OVERLAPPED *place) {
    DWORD count = 0;
    if (ReadFile(file, data, (DWORD)min_u64(size, MOST_BYTES_AT_ONCE), &count, place))
        return count;
    DWORD error = GetLastError();
    return error == ERROR_HANDLE_EOF || error == ERROR_BROKEN_PIPE ? 0 : win32_fail();
}

static ssize_t write_handle(HANDLE file, const void *data, size_t size, OVERLAPPED *place) {
    DWORD count = 0;
    bool is_written =
        WriteFile(file, data, (DWORD)min_u64(size, MOST_BYTES_AT_ONCE), &count, place);
    return is_written ? (ssize_t)count : win32_fail();
}

ssize_t read(int fd, void *data, size_t size) {
    if (is_socket(fd))
        return recv(fd, data, size, 0);
    ssize_t count = read_handle(win32_handle(fd), data, size, NULL);
    if (count != 0 || !is_serial_port(win32_handle(fd)))
        return count;
    errno = EAGAIN;
    return -1;
}

ssize_t write(int fd, const void *data, size_t size) {
    if (is_socket(fd))
        return send(fd, data, size, 0);
    ssize_t count = write_handle(win32_handle(fd), data, size, NULL);
    if (count < 0 && errno == EPIPE && !ignores_closed_pipes)
        _exit(EXIT_BY_SIGPIPE);
    return count;
}

off_t lseek(int fd, off_t offset, int origin) {
    if (GetFileType(win32_handle(fd)) != FILE_TYPE_DISK) {
        errno = ESPIPE;
        return -1;
    }
    return _lseeki64(fd, offset, origin);
}

static OVERLAPPED place_at(uint64_t offset) {
    return (OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
}

// Windows moves the file's position even when it is given an offset, so that is put back. One lock
// serves all files, since two descriptors may share a position.
static ssize_t transfer_at(int fd, void *data, size_t size, off_t offset, bool is_write) {
    static SRWLOCK lock = SRWLOCK_INIT;
    AcquireSRWLockExclusive(&lock);
    HANDLE file = win32_handle(fd);
    OVERLAPPED place = place_at((uint64_t)offset);
    off_t position = lseek(fd, 0, SEEK_CUR);
    ssize_t count = -1;
    if (position >= 0) {
        count = is_write ? write_handle(file, data, size, &place)
                         : read_handle(file, data, size, &place);
        SetFilePointerEx(file, (LARGE_INTEGER){.QuadPart = position}, NULL, FILE_BEGIN);
    }
    ReleaseSRWLockExclusive(&lock);
    return count;
}

ssize_t pread(int fd, void *data, size_t size, off_t offset) {
    return transfer_at(fd, data, size, offset, false);
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset) {
    return transfer_at(fd, (void *)data, size, offset, true);
}

int ftruncate(int fd, off_t size) {
    FILE_END_OF_FILE_INFO end = {.EndOfFile.QuadPart = size};
    return SetFileInformationByHandle(win32_handle(fd), FileEndOfFileInfo, &end, sizeof end)
               ? 0
               : win32_fail();
}

int fsync(int fd) {
    return FlushFileBuffers(win32_handle(fd)) ? 0 : win32_fail();
}

int flock(int fd, int operation) {
    OVERLAPPED place = place_at(LOCKED_OFFSET);
    if (operation == LOCK_UN)
        return UnlockFileEx(win32_handle(fd), 0, 1, 0, &place) ? 0 : win32_fail();
    DWORD flags = (operation & LOCK_EX ? LOCKFILE_EXCLUSIVE_LOCK : 0) |
                  (operation & LOCK_NB ? LOCKFILE_FAIL_IMMEDIATELY : 0);
    return LockFileEx(win32_handle(fd), flags, 0, 1, 0, &place) ? 0 : win32_fail();
}

int isatty(int fd) {
    DWORD mode;
    return GetFileType(win32_handle(fd)) == FILE_TYPE_CHAR &&
           GetConsoleMode(win32_handle(fd), &mode);
}

static struct timespec unix_time(LARGE_INTEGER ticks) {
    return (struct timespec){.tv_sec =
                                 ticks.QuadPart / TICKS_PER_SECOND - SECONDS_FROM_1601_TO_1970,
                             .tv_nsec = (long)(ticks.QuadPart % TICKS_PER_SECOND * 100)};
}

// ReFS needs the newer call, since its ids have 128 bits, and FAT has only the older.
static bool identify(HANDLE file, struct stat *status) {
    FILE_ID_INFO newer;
    if (GetFileInformationByHandleEx(file, FileIdInfo, &newer, sizeof newer)) {
        uint64_t halves[2];
        memcpy(halves, &newer.FileId, sizeof halves);
        status->st_dev = newer.VolumeSerialNumber ^ halves[1];
        status->st_ino = halves[0];
        return true;
    }
    BY_HANDLE_FILE_INFORMATION older;
    if (!GetFileInformationByHandle(file, &older))
        return false;
    status->st_dev = older.dwVolumeSerialNumber;
    status->st_ino = (uint64_t)older.nFileIndexHigh << 32 | older.nFileIndexLow;
    return true;
}

// Wine forgets the volume of a file that has been renamed since it was opened.
static uint64_t volume_of_directory(HANDLE file) {
    CLEANUP(memory_cleanup) char *path = win32_path_of(file);
    CLEANUP(win32_handle_cleanup)
    HANDLE directory =
        path ? win32_open(dirname(path), FILE_READ_ATTRIBUTES, OPEN_EXISTING, 0) : NULL;
    struct stat status;
    return identify(directory, &status) ? status.st_dev : 0;
}

int fstat(int fd, struct stat *status) {
    HANDLE file = win32_handle(fd);
    DWORD type = GetFileType(file);
    if (type == FILE_TYPE_CHAR || type == FILE_TYPE_PIPE) {
        // They have no identity, and must not seem to be the same file as another.
        *status = (struct stat){.st_ino = (uintptr_t)file,
                                .st_mode = type == FILE_TYPE_CHAR ? S_IFCHR : S_IFIFO};
        return 0;
    }
    FILE_STANDARD_INFO about;
    FILE_BASIC_INFO times;
    if (!GetFileInformationByHandleEx(file, FileStandardInfo, &about, sizeof about) ||
        !GetFileInformationByHandleEx(file, FileBasicInfo, &times, sizeof times))
        return win32_fail();
    *status = (struct stat){
        .st_mode = about.Directory ? S_IFDIR : S_IFREG,
        .st_size = about.EndOfFile.QuadPart,
        .st_mtim = unix_time(times.LastWriteTime),
        // FAT keeps no time of change.
        .st_ctim = unix_time(times.ChangeTime.QuadPart ? times.ChangeTime : times.LastWriteTime)};
    if (!identify(file, status))
        return win32_fail();
    if (status->st_dev == 0)
        status->st_dev = volume_of_directory(file);
    return 0;
}
