// How each system spells paths and commands.
#pragma once

enum shell_family {
    SHELLS_POSIX,
    SHELLS_WINDOWS, // cmd.exe and PowerShell.
};

#ifdef _WIN32
#define SYSTEM_SHELLS SHELLS_WINDOWS
#define SYSTEM_PATH_SEPARATORS "/\\"
#else
#define SYSTEM_SHELLS SHELLS_POSIX
#define SYSTEM_PATH_SEPARATORS "/"
#endif
