// The part of POSIX and glibc that the tool uses, on Windows. The build puts this header before
// each source file, so that code outside base/os is the same on both systems.
//
// Windows' C library has many of these names, but its functions take paths in a legacy code page,
// stop at 260 characters, change line ends, and keep an open file from being renamed. So the names
// are given to functions of our own, in posix/. A call that is not listed here does not link.
#pragma once

// Its headers also claim these words, which the tool has other uses for.
#define eof crt_eof
#define option crt_option
#define tell crt_tell

#include <direct.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#undef eof
#undef option
#undef tell

#include "base/os/libc/libc.h"
#include "base/os/windows/posix/files.h"
#include "base/os/windows/posix/streams.h"
#include "base/os/windows/posix/text.h"
