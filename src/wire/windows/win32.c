#include "wire/windows/win32.h"

#include <errno.h>
#include <string.h>

any_function *win32_function(const wchar_t *library, const char *name) {
    HMODULE module = GetModuleHandleW(library);
    return module ? (any_function *)GetProcAddress(module, name) : NULL;
}

int win32_errno_of(DWORD error) {
    switch (error) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME:
        return ENOENT;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT:
        return EACCES;
    case ERROR_SHARING_VIOLATION:
        return EBUSY;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_COMMITMENT_LIMIT:
        return ENOMEM;
    default:
        return EIO;
    }
}

size_t win32_to_utf8(const wchar_t *text, ptrdiff_t length, char *out, size_t capacity) {
    size_t size = 0;
    for (ptrdiff_t at = 0; length < 0 ? text[at] != 0 : at < length;) {
        char bytes[4];
        int units =
            IS_HIGH_SURROGATE(text[at]) && at + 1 != length && IS_LOW_SURROGATE(text[at + 1]) ? 2
                                                                                              : 1;
        size_t count = (size_t)WideCharToMultiByte(CP_UTF8, 0, text + at, units, bytes,
                                                   sizeof bytes, NULL, NULL);
        if (size + count >= capacity)
            break;
        memcpy(out + size, bytes, count);
        size += count;
        at += units;
    }
    out[size] = '\0';
    return size;
}

// A program's own `return -1` has the bit that the system leaves to programs.
bool win32_is_exception(DWORD code) {
    enum { CPP_EXCEPTION = 0x6d7363 };
    return code >> 28 == 0xc || code >> 16 == 0x8000 || code == (0xe0000000 | CPP_EXCEPTION);
}
