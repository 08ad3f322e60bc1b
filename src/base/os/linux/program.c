#include "base/os/program.h"

#include "base/memory.h"

#include <fcntl.h>
#include <malloc.h>
#include <pwd.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

// Otherwise a trace could be opened as stderr, and get our messages written into it. These close on
// exec, so that a recorded program finds them closed too.
static void occupy_closed_standard_streams(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
            return;
}

char **program_start(int count, char **words) {
    occupy_closed_standard_streams();
    return count > 0 ? words + 1 : words;
}

void program_expand_wildcards(const char *word, void (*take)(void *context, const char *path),
                              void *context) {
    take(context, word);
}

// A desktop gives it no terminal, so there is no window to keep open either.
bool program_is_started_from_desktop(void) {
    return false;
}

void program_hold_window_open(void) {}

bool program_terminal_has_colour(int fd) {
    return isatty(fd);
}

size_t program_terminal_columns(int fd) {
    struct winsize size = {0};
    ioctl(fd, TIOCGWINSZ, &size);
    return size.ws_col;
}

int program_catch_stop(bool includes_hangup) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    if (includes_hangup)
        sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

void program_prepare_to_serve(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE,
                  &(struct rlimit){.rlim_cur = files.rlim_max, .rlim_max = files.rlim_max});
}

void program_keep_freed_memory(void) {
    enum { LARGEST_REUSED_BYTES = 32 << 20, MOST_UNUSED_BYTES = 128 << 20 };
    mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED_BYTES);
    mallopt(M_TRIM_THRESHOLD, MOST_UNUSED_BYTES);
    mallopt(M_ARENA_MAX, 1);
}

void program_open_browser(const char *url) {
    if (!getenv("DISPLAY") && !getenv("WAYLAND_DISPLAY"))
        return;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
    posix_spawnp(&(pid_t){0}, "xdg-open", NULL, &attributes,
                 (char *[]){"xdg-open", (char *)url, NULL}, environ);
    posix_spawnattr_destroy(&attributes);
}

bool program_random_bytes(void *bytes, size_t count) {
    return getrandom(bytes, count, 0) == (ssize_t)count;
}

char *program_user_directory(enum user_directory which) {
    static const char *const below_home[] = {
        [USER_HOME] = "", [USER_CONFIG] = "/.config", [USER_DATA] = "/.local/share"};
    const char *home = getenv("HOME");
    if (home && *home)
        return memory_format("%s%s", home, below_home[which]);
    struct passwd entry, *found = NULL;
    char buffer[4096];
    getpwuid_r(getuid(), &entry, buffer, sizeof buffer, &found);
    return memory_format("%s%s", found ? found->pw_dir : "", below_home[which]);
}

char *program_own_path(void) {
    return realpath("/proc/self/exe", NULL);
}
