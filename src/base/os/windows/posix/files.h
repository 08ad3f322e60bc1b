// Files and directories. Paths are UTF-8 of any length, with either kind of slash. Descriptors are
// the C library's, always binary and never inherited. Any open file can be renamed or deleted.
#pragma once

#define NAME_MAX 255

#define O_CLOEXEC 0
#define O_NOCTTY 0
#define O_NONBLOCK 0x1000000 // Only a socket heeds it.
#define O_NOFOLLOW 0x2000000

#define ACCESSPERMS 0777
#define DEFFILEMODE 0666
#define S_IFLNK 0xA000

#define F_DUPFD_CLOEXEC 1
#define F_SETFL 2

#define LOCK_SH 1
#define LOCK_EX 2
#define LOCK_NB 4
#define LOCK_UN 8

#undef stat
#undef fstat
#undef lseek
#undef ftruncate

#define access posix_access
#define close posix_close
#define closedir posix_closedir
#define DIR struct posix_directory
#define dirent posix_dirent
#define dirname posix_dirname
#define fcntl posix_fcntl
#define fdatasync posix_fsync
#define flock posix_flock
#define fstat posix_fstat
#define fsync posix_fsync
#define ftruncate posix_ftruncate
#define getcwd posix_getcwd
#define isatty posix_isatty
#define lseek posix_lseek
#define lstat posix_lstat
#define mkdir posix_mkdir
#define mkdtemp posix_mkdtemp
#define mkostemp posix_mkostemp
#define open posix_open
#define opendir posix_opendir
#define pread posix_pread
#define pwrite posix_pwrite
#define read posix_read
#define readdir posix_readdir
#define realpath posix_realpath
#define rename posix_rename
#define rmdir posix_rmdir
#define signal posix_signal
#define stat posix_stat
#define unlink posix_unlink
#define write posix_write

struct stat {
    uint64_t st_dev, st_ino;
    unsigned st_mode; // The kind of file, and no permissions.
    off_t st_size;
    struct timespec st_mtim, st_ctim;
};

struct dirent {
    char d_name[3 * NAME_MAX + 1];
};

// A new file inherits its directory's permissions, whatever the mode.
int open(const char *path, int flags, ...);
// The file is for its owner alone.
int mkostemp(char *pattern, int flags);
int close(int fd);
int fcntl(int fd, int command, int argument);

ssize_t read(int fd, void *data, size_t size);
ssize_t write(int fd, const void *data, size_t size);
// Threads may do these two at once, but not beside read(), write() or lseek() on the same file.
ssize_t pread(int fd, void *data, size_t size, off_t offset);
ssize_t pwrite(int fd, const void *data, size_t size, off_t offset);
off_t lseek(int fd, off_t offset, int origin);
int ftruncate(int fd, off_t size);
int fsync(int fd);
int flock(int fd, int operation);
// Only a console is one.
int isatty(int fd);

int fstat(int fd, struct stat *status);
int stat(const char *path, struct stat *status);
int lstat(const char *path, struct stat *status);
int access(const char *path, int mode);

// These two give forward slashes, as in C:/traces and //host/share/traces.
char *realpath(const char *path, void *must_be_null);
char *getcwd(char *path, size_t capacity);
char *dirname(char *path);

int rename(const char *path, const char *new_path);
int unlink(const char *path);
int mkdir(const char *path, unsigned mode);
char *mkdtemp(char *pattern);
int rmdir(const char *path);

DIR *opendir(const char *path);
struct dirent *readdir(DIR *directory);
int closedir(DIR *directory);

// Only for ignoring these. Unless SIGPIPE is, writing to a closed pipe ends the process quietly.
#undef SIGPIPE
#define SIGPIPE 13
#define SIGXFSZ 25
void signal(int number, void (*action)(int));
