#include "analysis/tree/nesting.h"

#include "analysis/select/sweep.h"

static bool keeps_heaps_whole(const struct filters *filters) {
    const struct selection *selection = &filters->selection;
    return !filters->stacks && selection_needs_only_sites(selection) &&
           interval_is_unbounded(selection->born) && interval_is_unbounded(selection->died);
}

struct amount nesting_counted_twice(const struct tally *tally, const struct catalog *catalog,
                                    const struct filters *filters) {
    struct amount nested = {0};
    if (!keeps_heaps_whole(filters))
        return nested;
    CLEANUP(memory_cleanup) bool *in_total = sweep_heaps_in_total(catalog, filters->heaps);
    array_each (group, &tally->groups) {
        struct heap_id heap = catalog_site(catalog, group->key.site)->heap;
        if (id_is_set(heap) && !in_total[heap.value])
            amount_add(&nested, group->amount);
    }
    return nested;
}
