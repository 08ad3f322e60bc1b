// Finds descriptors for talking to the recorder in a program that has used up its own, or has
// lowered its limit.
#pragma once

#include <stdbool.h>
#include <sys/resource.h>

// Whether the hard limit leaves room for a socket and a pool.
bool descriptors_suffice(void);

// Raises the soft limit to the hard one if that is needed, until descriptors_give_back().
struct rlimit descriptors_borrow(void);
void descriptors_give_back(struct rlimit before);
