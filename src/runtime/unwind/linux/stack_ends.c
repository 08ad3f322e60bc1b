#include "runtime/unwind/linux/stack_ends.h"

#include "runtime/linux/modules/modules.h"
#include "runtime/unwind/linux/cfi.h"

bool stack_ends_at(struct segments module, uintptr_t return_addr) {
    // The loader's entry point, which runs the libraries' constructors, is its only such code.
    if (modules_is_in_loader(return_addr))
        return true;
    // No call returns to a function's first byte: makecontext() plants one beneath each fiber.
    struct cfi_row row;
    return cfi_find_row(module, return_addr, &row);
}
