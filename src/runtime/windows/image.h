// Reads and changes the tables of a loaded executable or DLL. Unlike the system's functions for
// that, these take no lock and start no library.
#pragma once

#include "wire/records.h"
#include "wire/windows/win32.h"

IMAGE_NT_HEADERS *image_headers(HMODULE module);
// NULL if it has none.
void *image_directory(HMODULE module, unsigned index);
// The first bytes of the section with that name, or NULL.
const void *image_section(HMODULE module, const char *name);
// NULL if it only forwards the name.
any_function *image_export(HMODULE module, const char *name);

// Its place and its build id, which docs/formats/raw.md describes.
struct wire_module image_describe(HMODULE module);

// Even where it is read-only. False if the system forbids it.
bool image_write(void *place, const void *bytes, size_t size_bytes);
// Whether the loader has filled in its imports.
bool image_is_bound(HMODULE module);
// Calls the function for each word that the loader fills with an imported address.
void image_each_import(HMODULE module, void (*visit)(any_function **slot, void *context),
                       void *context);
