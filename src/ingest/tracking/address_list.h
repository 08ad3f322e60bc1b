// The addresses of one heap's live blocks, for releasing a range of them at once.
//
// The live table has no order, and a heap that never releases a range should not pay for one. So
// the list is kept only while it is being used, and otherwise made again from the table. It may
// hold addresses that have been freed since. A zeroed list is that of an empty heap.
#pragma once

#include "trace/write/builder.h"

struct address_list {
    u64_array addresses;
    size_t sorted;   // This many are in order.
    size_t added;    // Since it was last used.
    size_t tidy_at;  // The count at which freed addresses are dropped.
    bool is_dropped; // It is not being kept.
};

void address_list_free(struct address_list *list);
void address_list_tidy(struct address_list *list, struct builder *builder, struct heap_id heap);

// Before the block's birth.
static inline void address_list_add(struct address_list *list, struct builder *builder,
                                    struct heap_id heap, uint64_t address) {
    if (!list->is_dropped && UNLIKELY(list->addresses.count >= list->tidy_at))
        address_list_tidy(list, builder, heap);
    if (list->is_dropped)
        return;
    list->sorted += list->sorted == list->addresses.count &&
                    (!list->sorted || *array_last(&list->addresses) <= address);
    list->added++;
    array_push(&list->addresses, address);
}

// Leaves in `taken`, in order, at least the live addresses from `first` to `last`, all of which
// the caller must release.
void address_list_take(struct address_list *list, struct builder *builder, struct heap_id heap,
                       uint64_t first, uint64_t last, u64_array *taken);
