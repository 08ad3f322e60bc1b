#include "runtime/send/outlet.h"

#include <errno.h>
#include <string.h>

enum { MOST_PATH_UNITS = WIRE_MAX_PATH / 3 };

void own_file_close(struct own_file *file) {
    if (file->is_open)
        CloseHandle(file->handle);
    file->is_open = false;
}

ptrdiff_t own_file_read(struct own_file *file, void *bytes, size_t size_bytes, uint64_t offset) {
    OVERLAPPED place = {0};
    DWORD got = 0;
    place.Offset = (DWORD)offset;
    place.OffsetHigh = (DWORD)(offset >> 32);
    if (ReadFile(file->handle, bytes, (DWORD)size_bytes, &got, &place) ||
        GetLastError() == ERROR_HANDLE_EOF)
        return (ptrdiff_t)got;
    return -win32_errno_of(GetLastError());
}

// A path that is not UTF-8 is in the system's code page.
static bool widen(const char *path, wchar_t wide[MOST_PATH_UNITS]) {
    return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide, MOST_PATH_UNITS) ||
           MultiByteToWideChar(CP_ACP, 0, path, -1, wide, MOST_PATH_UNITS);
}

static int open_file(struct own_file *file, const char *path, DWORD access, DWORD sharing,
                     DWORD making) {
    wchar_t wide[MOST_PATH_UNITS];
    if (!widen(path, wide))
        return ENAMETOOLONG;
    file->handle = CreateFileW(wide, access, sharing, NULL, making, FILE_ATTRIBUTE_NORMAL, NULL);
    file->is_open = file->handle != INVALID_HANDLE_VALUE;
    return file->is_open ? 0 : win32_errno_of(GetLastError());
}

// While it is open, nothing else can write, move or delete it.
int outlet_open_file(struct outlet *outlet, const char *path) {
    wchar_t given[MOST_PATH_UNITS], full[MOST_PATH_UNITS] = L"";
    if (!widen(path, given) ||
        GetFullPathNameW(given, MOST_PATH_UNITS, full, NULL) >= MOST_PATH_UNITS)
        return ENAMETOOLONG;
    win32_to_utf8(full, -1, outlet->path, sizeof outlet->path);
    outlet->size_bytes = 0;
    return open_file(&outlet->file, outlet->path, GENERIC_WRITE, FILE_SHARE_READ, CREATE_ALWAYS);
}

int outlet_write(struct outlet *outlet, const void *bytes, size_t size_bytes) {
    DWORD written;
    for (size_t done = 0; done < size_bytes; done += written)
        if (!WriteFile(outlet->file.handle, (const char *)bytes + done, (DWORD)(size_bytes - done),
                       &written, NULL))
            return win32_errno_of(GetLastError());
    outlet->size_bytes += size_bytes;
    return 0;
}

void outlet_close(struct outlet *outlet) {
    own_file_close(&outlet->file);
}

int outlet_open_source(const struct outlet *outlet, struct own_file *source) {
    return open_file(source, outlet->path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE,
                     OPEN_EXISTING);
}

void outlet_remove(struct outlet *outlet) {
    wchar_t wide[MOST_PATH_UNITS];
    outlet_close(outlet);
    if (widen(outlet->path, wide))
        DeleteFileW(wide);
}
