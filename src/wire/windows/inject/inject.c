#include "wire/windows/inject/inject.h"

#include <stddef.h>
#include <string.h>
#include <wchar.h>
#include <winternl.h>

enum { MOST_LIBRARIES = 1024, GRANULE_BYTES = 64 << 10, IMAGE_BASE_IN_PROCESS_BLOCK = 0x10 };
enum { MOST_PATH_UNITS = 1024 };

struct addition {
    uint64_t names[2], addresses[2]; // Of the one function that is imported.
    struct {
        WORD hint;
        char name[30];
    } function;
    char library[2 * MOST_PATH_UNITS];
    struct handover handover;
    IMAGE_IMPORT_DESCRIPTOR libraries[1 + MOST_LIBRARIES + 1];
};

struct target {
    HANDLE process;
    struct inject_failure *failure;
    uintptr_t image, headers_addr;
    IMAGE_NT_HEADERS64 headers;
};

static const char LINK_INSTEAD[] = "link memtrace into it instead";

static bool refuse(const struct target *target, const char *cause, const char *hint) {
    *target->failure = (struct inject_failure){.cause = cause, .hint = hint};
    return false;
}

static bool insist(const struct target *target, bool is_done) {
    if (!is_done)
        *target->failure = (struct inject_failure){
            .error = GetLastError(),
            .hint =
                "a protected program cannot be changed from outside; link memtrace into it instead"};
    return is_done;
}

static bool read_from(const struct target *target, uintptr_t address, void *bytes,
                      size_t size_bytes) {
    return insist(target,
                  ReadProcessMemory(target->process, (void *)address, bytes, size_bytes, NULL));
}

static bool read_headers(struct target *target) {
    typedef LONG NTAPI query_function(HANDLE, int, void *, ULONG, ULONG *);
    query_function *query =
        (query_function *)win32_function(L"ntdll.dll", "NtQueryInformationProcess");
    PROCESS_BASIC_INFORMATION basics = {0};
    IMAGE_DOS_HEADER start;
    if (!insist(target, query && query(target->process, ProcessBasicInformation, &basics,
                                       sizeof basics, NULL) == 0) ||
        !read_from(target, (uintptr_t)basics.PebBaseAddress + IMAGE_BASE_IN_PROCESS_BLOCK,
                   &target->image, sizeof target->image) ||
        !read_from(target, target->image, &start, sizeof start))
        return false;
    target->headers_addr = target->image + (DWORD)start.e_lfanew;
    if (!read_from(target, target->headers_addr, &target->headers, sizeof target->headers))
        return false;
    if (target->headers.OptionalHeader.Magic == IMAGE_NT_OPTIONAL_HDR64_MAGIC &&
        target->headers.OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR].Size)
        return refuse(target, "it is a .NET program", LINK_INSTEAD);
    return target->headers.FileHeader.Machine == IMAGE_FILE_MACHINE_AMD64 ||
           refuse(target, "it is not an x64 program", "build it for x64");
}

// An import's name is in the system's code page, which a short path always fits.
static bool name_library(const struct target *target, char name[2 * MOST_PATH_UNITS]) {
    wchar_t path[MOST_PATH_UNITS + sizeof HANDOVER_LIBRARY], again[MOST_PATH_UNITS];
    path[GetModuleFileNameW(NULL, path, MOST_PATH_UNITS)] = 0;
    wchar_t *slash = wcsrchr(path, L'\\');
    memcpy(slash ? slash + 1 : path, HANDOVER_LIBRARY, sizeof HANDOVER_LIBRARY);
    if (GetFileAttributesW(path) == INVALID_FILE_ATTRIBUTES)
        return refuse(target, "there is no memtrace.dll beside the recorder",
                      "keep the files of memtrace's bin folder together");
    for (int attempt = 0; attempt < 2; attempt++) {
        if (WideCharToMultiByte(CP_ACP, 0, path, -1, name, 2 * MOST_PATH_UNITS, NULL, NULL) &&
            MultiByteToWideChar(CP_ACP, 0, name, -1, again, MOST_PATH_UNITS) &&
            wcscmp(again, path) == 0)
            return true;
        GetShortPathNameW(path, path, MOST_PATH_UNITS);
    }
    return refuse(target, "the path of memtrace.dll has letters that the system's code page lacks",
                  "move memtrace to a folder with a plain name");
}

// Its offsets from the image have 32 bits. Returns 0 after a failure.
static uintptr_t allocate_above_image(const struct target *target) {
    MEMORY_BASIC_INFORMATION region;
    for (uintptr_t address = target->image + target->headers.OptionalHeader.SizeOfImage;;) {
        address = (address + GRANULE_BYTES - 1) / GRANULE_BYTES * GRANULE_BYTES;
        if (!insist(target,
                    address - target->image < INT32_MAX &&
                        VirtualQueryEx(target->process, (void *)address, &region, sizeof region)))
            return 0;
        if (region.State == MEM_FREE &&
            VirtualAllocEx(target->process, (void *)address, sizeof(struct addition),
                           MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE))
            return address;
        address += region.RegionSize;
    }
}

// The loader makes this range writable while it binds. With none, it takes the imports' section.
static IMAGE_DATA_DIRECTORY section_around(const struct target *target, DWORD offset) {
    uintptr_t table = target->headers_addr + offsetof(IMAGE_NT_HEADERS64, OptionalHeader) +
                      target->headers.FileHeader.SizeOfOptionalHeader;
    for (size_t i = 0; i < target->headers.FileHeader.NumberOfSections; i++) {
        IMAGE_SECTION_HEADER section;
        if (read_from(target, table + i * sizeof section, &section, sizeof section) &&
            offset - section.VirtualAddress < section.SizeOfRawData)
            return (IMAGE_DATA_DIRECTORY){.VirtualAddress = section.VirtualAddress,
                                          .Size = section.SizeOfRawData};
    }
    return (IMAGE_DATA_DIRECTORY){0};
}

static bool copy_libraries(const struct target *target, DWORD offset,
                           IMAGE_IMPORT_DESCRIPTOR *libraries, size_t *count) {
    for (*count = 0; offset; ++*count) {
        if (*count > MOST_LIBRARIES)
            return refuse(target, "it imports more than 1024 libraries", LINK_INSTEAD);
        if (!read_from(target, target->image + offset + *count * sizeof *libraries,
                       &libraries[*count], sizeof *libraries))
            return false;
        if (!libraries[*count].Name)
            break;
    }
    return true;
}

// Replaces a handle of ours, unless it is NULL, by the process's copy.
static bool give_handle(const struct target *target, HANDLE *handle, DWORD access) {
    return !*handle || insist(target, DuplicateHandle(GetCurrentProcess(), *handle, target->process,
                                                      handle, access, FALSE, 0));
}

static bool give_handles(const struct target *target, struct handover *handover) {
    handover->recorder = GetCurrentProcess();
    return give_handle(target, &handover->recorder, SYNCHRONIZE) &&
           give_handle(target, &handover->pool, FILE_MAP_WRITE) &&
           give_handle(target, &handover->children, FILE_MAP_WRITE) &&
           give_handle(target, &handover->bell, EVENT_MODIFY_STATE);
}

// Only this changes what the process will do.
static bool write_headers(const struct target *target) {
    void *headers = (void *)target->headers_addr;
    size_t size_bytes = sizeof target->headers;
    DWORD protection;
    if (!insist(target, VirtualProtectEx(target->process, headers, size_bytes, PAGE_READWRITE,
                                         &protection)))
        return false;
    bool is_written = insist(
        target, WriteProcessMemory(target->process, headers, &target->headers, size_bytes, NULL));
    VirtualProtectEx(target->process, headers, size_bytes, protection, &protection);
    return is_written;
}

bool inject_runtime(HANDLE process, struct handover given, struct inject_failure *failure) {
    struct addition addition = {.function.name = "memtrace_is_recording", .handover = given};
    struct target target = {.process = process, .failure = failure};
    if (!name_library(&target, addition.library) || !read_headers(&target))
        return false;
    IMAGE_DATA_DIRECTORY *directories = target.headers.OptionalHeader.DataDirectory;
    IMAGE_DATA_DIRECTORY imports = directories[IMAGE_DIRECTORY_ENTRY_IMPORT];
    size_t count;
    uintptr_t address = allocate_above_image(&target);
    if (!address ||
        !copy_libraries(&target, imports.VirtualAddress, addition.libraries + 1, &count) ||
        !give_handles(&target, &addition.handover))
        return false;

    DWORD offset = (DWORD)(address - target.image);
    memcpy(addition.handover.magic, HANDOVER_MAGIC, sizeof HANDOVER_MAGIC);
    addition.handover.imports = imports;
    addition.names[0] = addition.addresses[0] = offset + offsetof(struct addition, function);
    addition.libraries[0].OriginalFirstThunk = offset + (DWORD)offsetof(struct addition, names);
    addition.libraries[0].FirstThunk = offset + (DWORD)offsetof(struct addition, addresses);
    addition.libraries[0].Name = offset + (DWORD)offsetof(struct addition, library);

    if (!directories[IMAGE_DIRECTORY_ENTRY_IAT].VirtualAddress)
        directories[IMAGE_DIRECTORY_ENTRY_IAT] = section_around(&target, imports.VirtualAddress);
    directories[IMAGE_DIRECTORY_ENTRY_BOUND_IMPORT] = (IMAGE_DATA_DIRECTORY){0};
    directories[IMAGE_DIRECTORY_ENTRY_IMPORT] = (IMAGE_DATA_DIRECTORY){
        .VirtualAddress = offset + (DWORD)offsetof(struct addition, libraries),
        .Size = (DWORD)((1 + count + 1) * sizeof *addition.libraries)};
    return insist(&target,
                  WriteProcessMemory(process, (void *)address, &addition, sizeof addition, NULL)) &&
           write_headers(&target);
}
