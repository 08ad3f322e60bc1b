#include "record/windows/inject.h"

#include "record/windows/failure.h"
#include "wire/windows/handover.h"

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
    const char *name;
    uintptr_t image, headers_addr;
    IMAGE_NT_HEADERS64 headers;
};

static void insist(const struct target *target, bool is_done) {
    if (!is_done)
        fail(STATUS_OWN_FAILURE, target->name, system_error_text(GetLastError()),
             "a protected program cannot be changed from outside; link memtrace into it instead");
}

static void read_from(const struct target *target, uintptr_t address, void *bytes,
                      size_t size_bytes) {
    insist(target, ReadProcessMemory(target->process, (void *)address, bytes, size_bytes, NULL));
}

static void read_headers(struct target *target) {
    typedef LONG NTAPI query_function(HANDLE, int, void *, ULONG, ULONG *);
    query_function *query =
        (query_function *)win32_function(L"ntdll.dll", "NtQueryInformationProcess");
    PROCESS_BASIC_INFORMATION basics = {0};
    IMAGE_DOS_HEADER start;
    insist(target, query && query(target->process, ProcessBasicInformation, &basics, sizeof basics,
                                  NULL) == 0);
    read_from(target, (uintptr_t)basics.PebBaseAddress + IMAGE_BASE_IN_PROCESS_BLOCK,
              &target->image, sizeof target->image);
    read_from(target, target->image, &start, sizeof start);
    target->headers_addr = target->image + (DWORD)start.e_lfanew;
    read_from(target, target->headers_addr, &target->headers, sizeof target->headers);
    if (target->headers.FileHeader.Machine != IMAGE_FILE_MACHINE_AMD64)
        fail(STATUS_OWN_FAILURE, target->name, "it is not an x64 program", "build it for x64");
}

// An import's name is in the system's code page, which a short path always fits.
static void name_library(char name[2 * MOST_PATH_UNITS]) {
    wchar_t path[MOST_PATH_UNITS + sizeof HANDOVER_LIBRARY], again[MOST_PATH_UNITS];
    path[GetModuleFileNameW(NULL, path, MOST_PATH_UNITS)] = 0;
    wchar_t *slash = wcsrchr(path, L'\\');
    memcpy(slash ? slash + 1 : path, HANDOVER_LIBRARY, sizeof HANDOVER_LIBRARY);
    if (GetFileAttributesW(path) == INVALID_FILE_ATTRIBUTES)
        fail(STATUS_OWN_FAILURE, NULL, "there is no memtrace.dll beside memtrace-run.exe",
             "keep the two files together");
    for (int attempt = 0; attempt < 2; attempt++) {
        if (WideCharToMultiByte(CP_ACP, 0, path, -1, name, 2 * MOST_PATH_UNITS, NULL, NULL) &&
            MultiByteToWideChar(CP_ACP, 0, name, -1, again, MOST_PATH_UNITS) &&
            wcscmp(again, path) == 0)
            return;
        GetShortPathNameW(path, path, MOST_PATH_UNITS);
    }
    fail(STATUS_OWN_FAILURE, NULL,
         "the path of memtrace.dll has letters that the system's code page lacks",
         "move it and memtrace-run.exe to a folder with a plain name");
}

// Its offsets from the image have 32 bits.
static uintptr_t allocate_above_image(const struct target *target) {
    MEMORY_BASIC_INFORMATION region;
    for (uintptr_t address = target->image + target->headers.OptionalHeader.SizeOfImage;;) {
        address = (address + GRANULE_BYTES - 1) / GRANULE_BYTES * GRANULE_BYTES;
        insist(target,
               address - target->image < INT32_MAX &&
                   VirtualQueryEx(target->process, (void *)address, &region, sizeof region));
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
        read_from(target, table + i * sizeof section, &section, sizeof section);
        if (offset - section.VirtualAddress < section.SizeOfRawData)
            return (IMAGE_DATA_DIRECTORY){.VirtualAddress = section.VirtualAddress,
                                          .Size = section.SizeOfRawData};
    }
    return (IMAGE_DATA_DIRECTORY){0};
}

static size_t copy_libraries(const struct target *target, IMAGE_IMPORT_DESCRIPTOR *libraries,
                             DWORD offset) {
    size_t count = 0;
    for (; offset; count++) {
        if (count > MOST_LIBRARIES)
            fail(STATUS_OWN_FAILURE, target->name, "it imports more than 1024 libraries",
                 "link memtrace into it instead");
        read_from(target, target->image + offset + count * sizeof *libraries, &libraries[count],
                  sizeof *libraries);
        if (!libraries[count].Name)
            break;
    }
    return count;
}

static HANDLE give_handle(const struct target *target, HANDLE own, DWORD access) {
    HANDLE given;
    insist(target,
           DuplicateHandle(GetCurrentProcess(), own, target->process, &given, access, FALSE, 0));
    return given;
}

void inject_runtime(HANDLE process, const char *program, HANDLE pool) {
    static struct addition addition;
    struct target target = {.process = process, .name = program};
    name_library(addition.library);
    read_headers(&target);
    IMAGE_DATA_DIRECTORY *directories = target.headers.OptionalHeader.DataDirectory;
    IMAGE_DATA_DIRECTORY imports = directories[IMAGE_DIRECTORY_ENTRY_IMPORT];
    uintptr_t address = allocate_above_image(&target);
    DWORD offset = (DWORD)(address - target.image);

    addition.handover =
        (struct handover){.magic = HANDOVER_MAGIC,
                          .pool = give_handle(&target, pool, FILE_MAP_WRITE),
                          .recorder = give_handle(&target, GetCurrentProcess(), SYNCHRONIZE),
                          .imports = imports};
    memcpy(addition.function.name, "memtrace_is_recording", sizeof "memtrace_is_recording");
    addition.names[0] = addition.addresses[0] = offset + offsetof(struct addition, function);
    addition.libraries[0].OriginalFirstThunk = offset + (DWORD)offsetof(struct addition, names);
    addition.libraries[0].FirstThunk = offset + (DWORD)offsetof(struct addition, addresses);
    addition.libraries[0].Name = offset + (DWORD)offsetof(struct addition, library);
    size_t count = 1 + copy_libraries(&target, addition.libraries + 1, imports.VirtualAddress);

    if (!directories[IMAGE_DIRECTORY_ENTRY_IAT].VirtualAddress)
        directories[IMAGE_DIRECTORY_ENTRY_IAT] = section_around(&target, imports.VirtualAddress);
    directories[IMAGE_DIRECTORY_ENTRY_BOUND_IMPORT] = (IMAGE_DATA_DIRECTORY){0};
    directories[IMAGE_DIRECTORY_ENTRY_IMPORT] = (IMAGE_DATA_DIRECTORY){
        .VirtualAddress = offset + (DWORD)offsetof(struct addition, libraries),
        .Size = (DWORD)((count + 1) * sizeof *addition.libraries)};
    void *headers = (void *)target.headers_addr;
    DWORD protection;
    insist(&target,
           WriteProcessMemory(process, (void *)address, &addition, sizeof addition, NULL) &&
               VirtualProtectEx(process, headers, sizeof target.headers, PAGE_READWRITE,
                                &protection) &&
               WriteProcessMemory(process, headers, &target.headers, sizeof target.headers, NULL) &&
               VirtualProtectEx(process, headers, sizeof target.headers, protection, &protection));
}
