// A port captures whole stacks, in which the caller is found by its return address.
#pragma once

struct caller {
    uintptr_t return_addr;
};

#define CALLER() ((struct caller){.return_addr = (uintptr_t)RETURN_ADDRESS()})
