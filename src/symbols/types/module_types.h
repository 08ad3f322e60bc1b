// What one module's DWARF says of types: those of its globals, of its functions' variables, and of
// what its allocators return. Addresses are the ELF file's. All results last as long as the module.
#pragma once

#include "symbols/dwarf/dwarf_index.h"
#include "symbols/types/data_type.h"

struct module_types;

// Reads every unit's declarations once. It borrows the index.
struct module_types *module_types_create(struct dwarf_index *dwarf);
void module_types_destroy(struct module_types *types);

struct global_variable {
    const struct data_type *type; // NULL if there is none.
    uint64_t offset;              // Of the address, in the variable.
};

// A thread-local's address is SYMBOL_THREAD_LOCALS plus its offset.
struct global_variable module_types_global(struct module_types *types, uint64_t elf_addr);

// The class with this simplified name. NULL if there is none, or if several differ.
const struct data_type *module_types_class(struct module_types *types, const char *name);
// The type that a Rust vtable at this address is for, or NULL.
const struct data_type *module_types_of_rust_vtable(struct module_types *types, uint64_t elf_addr);
// The class that the function at this address is a member of, or NULL.
const struct data_type *module_types_owner_of(struct module_types *types, uint64_t elf_addr);

struct allocated_type {
    const struct data_type *type; // NULL if the code does not say.
    bool is_array;
    bool is_library_code; // It is all of the standard library, so its caller may say more.
};

// From the allocator whose code is at this address, such as `std::allocator<T>` or `Box<T>`.
struct allocated_type module_types_allocated_at(struct module_types *types, uint64_t elf_addr);

enum variable_place {
    VARIABLE_IN_REGISTER,
    VARIABLE_FROM_REGISTER, // In memory, at the register's value plus the offset.
    VARIABLE_FROM_CALLER,   // Likewise, from the caller's stack pointer.
};

struct local_variable {
    const char *name;
    const struct data_type *type;
    bool is_parameter;
    enum variable_place place;
    unsigned register_number; // DWARF's.
    int64_t offset;
};

typedef ARRAY(struct local_variable) local_variables;

// Appends those that are in scope there and lie in one piece, with those of inlined functions.
void module_types_locals(struct module_types *types, uint64_t elf_addr, local_variables *found);
