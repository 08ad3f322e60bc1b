// Code that lies in no module. Its rules are cached like any other, until a module takes its place.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// For a return address that lies in no module.
bool generated_code_may_be_at(uintptr_t return_addr);
// Call it when a module has been loaded, since generated code may have been there before.
void generated_code_forget(uintptr_t start_addr, uintptr_t end_addr);
