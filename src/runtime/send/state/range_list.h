// Address ranges, in order and apart. A zeroed list is empty.
#pragma once

#include "runtime/send/state/storage.h"

#include <stdbool.h>
#include <stdint.h>

struct listed_range {
    uint64_t start, end;
};

struct range_list {
    struct listed_range *items;
    size_t count, capacity;
    bool is_inexact; // A gap was filled, or a change was left out for want of memory.
};

// Takes the place of whatever it overlaps.
void range_list_add(struct range_list *list, struct storage *storage, uint64_t address,
                    uint64_t size);
void range_list_remove(struct range_list *list, struct storage *storage, uint64_t address,
                       uint64_t size);
void range_list_free(struct range_list *list, struct storage *storage);
