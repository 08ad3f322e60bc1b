#include "symbols/windows/download.h"

#include "base/containers/string_table.h"
#include "base/os/file.h"
#include "base/os/windows/win32.h"

#include <ctype.h>
#include <winhttp.h>

enum { PATIENCE_MILLISECONDS = 15000, REST_MILLISECONDS = 60000, PIECE_BYTES = 1 << 16 };
enum { MOST_HOST_CHARACTERS = 256 };

static const uint64_t MOST_BYTES = UINT64_C(16) << 30;

// Otherwise each of a program's modules would wait as long for one that is down.
static SRWLOCK lock = SRWLOCK_INIT;
static struct strings servers;
static ARRAY(uint64_t) resting_until; // For each of those.

// Returns whether it may be asked now.
static bool note_server(const char *server, bool is_down) {
    AcquireSRWLockExclusive(&lock);
    uint32_t id = strings_add(&servers, server);
    array_extend(&resting_until, strings_count(&servers));
    if (is_down)
        resting_until.items[id] = GetTickCount64() + REST_MILLISECONDS;
    bool may_be_asked = GetTickCount64() >= resting_until.items[id];
    ReleaseSRWLockExclusive(&lock);
    return may_be_asked;
}

static void internet_cleanup(const HINTERNET *handle) {
    if (*handle)
        WinHttpCloseHandle(*handle);
}

static wchar_t *make_url(const char *server, const char *path) {
    char *url = NULL;
    size_t length;
    FILE *out = memory_checked(open_memstream(&url, &length));
    fprintf(out, "%s%s", server, server[strlen(server) - 1] == '/' ? "" : "/");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        if (isalnum(*at) || strchr("/.-_", *at))
            fputc(*at, out);
        else
            fprintf(out, "%%%02X", *at);
    fclose(out);
    wchar_t *wide = win32_wide(url);
    free(url);
    return wide;
}

static bool header_number(HINTERNET request, DWORD header, uint64_t *number) {
    wchar_t text[32];
    if (!WinHttpQueryHeaders(request, header, NULL, text, &(DWORD){sizeof text}, NULL))
        return false;
    *number = wcstoull(text, NULL, 10);
    return true;
}

static bool save_body(HINTERNET request, int fd) {
    uint64_t total_bytes = 0, announced_bytes;
    for (DWORD count = 1; count; total_bytes += count) {
        char piece[PIECE_BYTES];
        if (total_bytes > MOST_BYTES || !WinHttpReadData(request, piece, sizeof piece, &count) ||
            !file_write_all(fd, piece, count))
            return false;
    }
    return !header_number(request, WINHTTP_QUERY_CONTENT_LENGTH, &announced_bytes) ||
           announced_bytes == total_bytes;
}

bool download(const char *server, const char *path, int fd) {
    CLEANUP(memory_cleanup) wchar_t *url = make_url(server, path);
    wchar_t host[MOST_HOST_CHARACTERS];
    URL_COMPONENTSW parts = {.dwStructSize = sizeof parts,
                             .lpszHostName = host,
                             .dwHostNameLength = COUNT_OF(host),
                             .dwUrlPathLength = (DWORD)-1}; // It then points into the URL.
    if (!note_server(server, false) || !WinHttpCrackUrl(url, 0, 0, &parts))
        return false;
    // Some servers answer only a client that calls itself this.
    CLEANUP(internet_cleanup)
    HINTERNET session = WinHttpOpen(L"Microsoft-Symbol-Server/10.0.0.0",
                                    WINHTTP_ACCESS_TYPE_AUTOMATIC_PROXY, NULL, NULL, 0);
    WinHttpSetTimeouts(session, PATIENCE_MILLISECONDS, PATIENCE_MILLISECONDS, PATIENCE_MILLISECONDS,
                       PATIENCE_MILLISECONDS);
    CLEANUP(internet_cleanup) HINTERNET connection = WinHttpConnect(session, host, parts.nPort, 0);
    DWORD flags = WINHTTP_FLAG_ESCAPE_DISABLE |
                  (parts.nScheme == INTERNET_SCHEME_HTTPS ? WINHTTP_FLAG_SECURE : 0);
    CLEANUP(internet_cleanup)
    HINTERNET request =
        WinHttpOpenRequest(connection, L"GET", parts.lpszUrlPath, NULL, NULL, NULL, flags);
    uint64_t status;
    if (!WinHttpSendRequest(request, NULL, 0, NULL, 0, 0, 0) ||
        !WinHttpReceiveResponse(request, NULL) ||
        !header_number(request, WINHTTP_QUERY_STATUS_CODE, &status)) {
        note_server(server, true);
        return false;
    }
    return status == HTTP_STATUS_OK && save_body(request, fd);
}
