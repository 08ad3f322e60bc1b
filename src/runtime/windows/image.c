#include "runtime/windows/image.h"

#include <string.h>

struct code_view {
    char magic[4];
    GUID guid;
    DWORD age;
};

// From the delay-load helper's header, which not every toolchain has.
struct delayed_imports {
    DWORD attributes, name, handle, addresses, names, bound, unloading, time;
};

static void *at_offset(HMODULE module, DWORD offset) {
    return (char *)module + offset;
}

IMAGE_NT_HEADERS *image_headers(HMODULE module) {
    return at_offset(module, (DWORD)((const IMAGE_DOS_HEADER *)module)->e_lfanew);
}

static IMAGE_DATA_DIRECTORY directory_of(HMODULE module, unsigned index) {
    const IMAGE_OPTIONAL_HEADER *header = &image_headers(module)->OptionalHeader;
    // A .NET assembly may be loaded with the headers of 32 bits.
    return header->Magic == IMAGE_NT_OPTIONAL_HDR64_MAGIC && index < header->NumberOfRvaAndSizes
               ? header->DataDirectory[index]
               : (IMAGE_DATA_DIRECTORY){0};
}

void *image_directory(HMODULE module, unsigned index) {
    DWORD offset = directory_of(module, index).VirtualAddress;
    return offset ? at_offset(module, offset) : NULL;
}

const void *image_section(HMODULE module, const char *name) {
    const IMAGE_NT_HEADERS *headers = image_headers(module);
    const IMAGE_SECTION_HEADER *sections = (const void *)((const char *)&headers->OptionalHeader +
                                                          headers->FileHeader.SizeOfOptionalHeader);
    for (size_t i = 0; i < headers->FileHeader.NumberOfSections; i++)
        if (strncmp((const char *)sections[i].Name, name, sizeof sections[i].Name) == 0)
            return at_offset(module, sections[i].VirtualAddress);
    return NULL;
}

any_function *image_export(HMODULE module, const char *name) {
    IMAGE_DATA_DIRECTORY place = directory_of(module, IMAGE_DIRECTORY_ENTRY_EXPORT);
    const IMAGE_EXPORT_DIRECTORY *exports = image_directory(module, IMAGE_DIRECTORY_ENTRY_EXPORT);
    for (DWORD i = 0; exports && i < exports->NumberOfNames; i++) {
        const DWORD *names = at_offset(module, exports->AddressOfNames);
        if (strcmp(at_offset(module, names[i]), name) != 0)
            continue;
        const WORD *indices = at_offset(module, exports->AddressOfNameOrdinals);
        DWORD offset = ((const DWORD *)at_offset(module, exports->AddressOfFunctions))[indices[i]];
        return offset - place.VirtualAddress < place.Size
                   ? NULL
                   : (any_function *)((uintptr_t)module + offset);
    }
    return NULL;
}

static const struct code_view *find_code_view(HMODULE module) {
    const IMAGE_DEBUG_DIRECTORY *entries = image_directory(module, IMAGE_DIRECTORY_ENTRY_DEBUG);
    size_t count = directory_of(module, IMAGE_DIRECTORY_ENTRY_DEBUG).Size / sizeof *entries;
    size_t image_bytes = image_headers(module)->OptionalHeader.SizeOfImage;
    for (size_t i = 0; entries && i < count; i++) {
        DWORD offset = entries[i].AddressOfRawData;
        if (entries[i].Type == IMAGE_DEBUG_TYPE_CODEVIEW && offset &&
            offset + sizeof(struct code_view) <= image_bytes &&
            memcmp(at_offset(module, offset), "RSDS", 4) == 0)
            return at_offset(module, offset);
    }
    return NULL;
}

static void add_number(struct wire_module *described, uint32_t number, unsigned size_bytes) {
    while (size_bytes--)
        described->build_id[described->build_id_size++] = (uint8_t)(number >> 8 * size_bytes);
}

struct wire_module image_describe(HMODULE module) {
    const IMAGE_NT_HEADERS *headers = image_headers(module);
    uintptr_t start = (uintptr_t)module;
    struct wire_module described = {.start_addr = start,
                                    .end_addr = start + headers->OptionalHeader.SizeOfImage,
                                    .load_bias = start};
    const struct code_view *view = find_code_view(module);
    if (view) {
        add_number(&described, view->guid.Data1, 4);
        add_number(&described, view->guid.Data2, 2);
        add_number(&described, view->guid.Data3, 2);
        for (size_t i = 0; i < sizeof view->guid.Data4; i++)
            add_number(&described, view->guid.Data4[i], 1);
        add_number(&described, view->age, 4);
    }
    add_number(&described, headers->FileHeader.TimeDateStamp, 4);
    add_number(&described, headers->OptionalHeader.SizeOfImage, 4);
    if (!view)
        add_number(&described, headers->OptionalHeader.CheckSum, 4);
    return described;
}

bool image_write(void *place, const void *bytes, size_t size_bytes) {
    enum {
        EXECUTABLE =
            PAGE_EXECUTE | PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY
    };
    MEMORY_BASIC_INFORMATION region;
    DWORD before;
    // Other threads may be running code on the same page.
    if (!VirtualQuery(place, &region, sizeof region) ||
        !VirtualProtect(place, size_bytes,
                        region.Protect & EXECUTABLE ? PAGE_EXECUTE_READWRITE : PAGE_READWRITE,
                        &before))
        return false;
    // A thread that calls through it meanwhile must find the old address or the new one.
    if (size_bytes == sizeof(void *) && (uintptr_t)place % sizeof(void *) == 0) {
        void *word;
        memcpy(&word, bytes, sizeof word);
        *(void *volatile *)place = word;
    } else {
        memcpy(place, bytes, size_bytes);
    }
    VirtualProtect(place, size_bytes, before, &before);
    return true;
}

// Until it is bound, a slot has an ordinal, or the offset of a name in the image.
bool image_is_bound(HMODULE module) {
    size_t image_bytes = image_headers(module)->OptionalHeader.SizeOfImage;
    const IMAGE_IMPORT_DESCRIPTOR *library = image_directory(module, IMAGE_DIRECTORY_ENTRY_IMPORT);
    for (; library && library->Name && library->FirstThunk; library++) {
        const uint64_t *slots = at_offset(module, library->FirstThunk);
        const uint64_t *names = at_offset(module, library->OriginalFirstThunk);
        if (*slots &&
            (library->OriginalFirstThunk ? *slots == *names
                                         : IMAGE_SNAP_BY_ORDINAL64(*slots) || *slots < image_bytes))
            return false;
    }
    return true;
}

void image_each_import(HMODULE module, void (*visit)(any_function **slot, void *context),
                       void *context) {
    const IMAGE_IMPORT_DESCRIPTOR *library = image_directory(module, IMAGE_DIRECTORY_ENTRY_IMPORT);
    for (; library && library->Name && library->FirstThunk; library++)
        for (any_function **slot = at_offset(module, library->FirstThunk); *slot; slot++)
            visit(slot, context);
    const struct delayed_imports *delayed =
        image_directory(module, IMAGE_DIRECTORY_ENTRY_DELAY_IMPORT);
    for (; delayed && delayed->name && delayed->attributes & 1; delayed++)
        for (any_function **slot = at_offset(module, delayed->addresses); *slot; slot++)
            visit(slot, context);
}
