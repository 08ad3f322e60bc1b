#include "runtime/send/raw_file.h"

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

// Paths are UTF-8. Returns 0, EILSEQ or ENAMETOOLONG.
static int widen(const char *path, wchar_t wide[MOST_PATH_UNITS]) {
    if (MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide, MOST_PATH_UNITS))
        return 0;
    return GetLastError() == ERROR_NO_UNICODE_TRANSLATION ? EILSEQ : ENAMETOOLONG;
}

static int open_file(struct own_file *file, const char *path, DWORD access, DWORD sharing,
                     DWORD making) {
    wchar_t wide[MOST_PATH_UNITS];
    int failure = widen(path, wide);
    if (failure)
        return failure;
    file->handle = CreateFileW(wide, access, sharing, NULL, making, FILE_ATTRIBUTE_NORMAL, NULL);
    file->is_open = file->handle != INVALID_HANDLE_VALUE;
    return file->is_open ? 0 : win32_errno_of(GetLastError());
}

// While it is open, nothing else can write, move or delete it.
int raw_file_create(struct raw_file *out, const char *path) {
    wchar_t given[MOST_PATH_UNITS], full[MOST_PATH_UNITS] = L"";
    int failure = widen(path, given);
    if (failure)
        return failure;
    if (GetFullPathNameW(given, MOST_PATH_UNITS, full, NULL) >= MOST_PATH_UNITS)
        return ENAMETOOLONG;
    win32_to_utf8(full, -1, out->path, sizeof out->path);
    out->size_bytes = 0;
    return open_file(&out->file, out->path, GENERIC_WRITE, FILE_SHARE_READ, CREATE_ALWAYS);
}

int raw_file_write(struct raw_file *out, const void *bytes, size_t size_bytes) {
    DWORD written;
    for (size_t done = 0; done < size_bytes; done += written)
        if (!WriteFile(out->file.handle, (const char *)bytes + done, (DWORD)(size_bytes - done),
                       &written, NULL))
            return win32_errno_of(GetLastError());
    out->size_bytes += size_bytes;
    return 0;
}

void raw_file_close(struct raw_file *out) {
    own_file_close(&out->file);
}

int raw_file_open_source(const struct raw_file *out, struct own_file *source) {
    return open_file(source, out->path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE,
                     OPEN_EXISTING);
}

void raw_file_remove(struct raw_file *out) {
    wchar_t wide[MOST_PATH_UNITS];
    raw_file_close(out);
    if (widen(out->path, wide) == 0)
        DeleteFileW(wide);
}
