// Include this in one source file, to start recording ahead of other statics' constructors.
//
// With MEMTRACE_USE_TEMP_FILE it records to memtrace.tmp. Otherwise it records only when the
// command line has `-memtrace HOST`.
#ifndef MEMTRACE_COMPAT_MEMTRACE_INIT_H
#define MEMTRACE_COMPAT_MEMTRACE_INIT_H

#include "MemTrace.h"

#include <stdlib.h>

#if MEMTRACE_ENABLE

struct MemTraceInitObject {
    MemTraceInitObject() {
#if defined(MEMTRACE_USE_TEMP_FILE)
        MemTrace::InitFile("memtrace.tmp");
#else
        enum { kCollectorPort = 9811 };
        char host[256];
        if (FindHost(host, sizeof host))
            MemTrace::InitSocket(host, kCollectorPort);
#endif
    }

    ~MemTraceInitObject() {
        MemTrace::Shutdown();
    }

  private:
#if defined(_WIN32)
    // A program with wmain() has only the wide words.
    static void CopyWord(int index, char *word, size_t size) {
        size_t length = 0;
        for (; length + 1 < size && (__argv ? __argv[index][length] : __wargv[index][length]);
             length++)
            word[length] =
                __argv ? __argv[index][length] : static_cast<char>(__wargv[index][length]);
        word[length] = '\0';
    }

    static bool FindHost(char *host, size_t size) {
        for (int index = 1; (__argv || __wargv) && index + 1 < __argc; index++) {
            CopyWord(index, host, size);
            if (strcmp(host, "-memtrace") == 0) {
                CopyWord(index + 1, host, size);
                return true;
            }
        }
        return false;
    }
#else
    static bool ReadWord(FILE *words, char *word, size_t size) {
        size_t length = 0;
        int next;
        while ((next = getc(words)) > 0)
            if (length + 1 < size)
                word[length++] = static_cast<char>(next);
        word[length] = '\0';
        return next == 0;
    }

    static bool FindHost(char *host, size_t size) {
        FILE *words = fopen("/proc/self/cmdline", "re");
        if (!words)
            return false;
        bool is_found = false;
        while (!is_found && ReadWord(words, host, size))
            is_found = strcmp(host, "-memtrace") == 0 && ReadWord(words, host, size);
        fclose(words);
        return is_found;
    }
#endif
};

#if defined(_MSC_VER)
#pragma warning(suppress : 4073)
#pragma init_seg(lib)
MemTraceInitObject g_MemTraceInit; // NOLINT(misc-definitions-in-headers)
#else
// NOLINTNEXTLINE(misc-definitions-in-headers): defining it is this header's job.
MemTraceInitObject g_MemTraceInit __attribute__((init_priority(102)));
#endif

#endif
#endif
