#include "analysis/tree/namer.h"

#include "base/text/units.h"

#include <inttypes.h>

void namer_free(struct namer *namer) {
    frame_names_free(&namer->names);
    stack_descent_free(&namer->descent);
    stack_index_free(&namer->stack_index);
    ancestors_free(&namer->outer_scopes);
    array_free(&namer->thread_labels);
    array_free(&namer->text_labels);
    array_free(&namer->line_labels);
    map_free(&namer->functions_with_merged_lines);
    array_free(&namer->extra_sites);
    map_free(&namer->extra_site_ids);
}

uint32_t namer_label(struct namer *namer, const char *text, const char *if_empty) {
    return strings_add(&namer->names.labels, *text ? text : if_empty);
}

// Takes over the text.
uint32_t namer_take_text(struct namer *namer, char *text) {
    CLEANUP(memory_cleanup) char *owned = text;
    return namer_label(namer, owned, "(empty)");
}

uint32_t namer_catalog_text(struct namer *namer, struct text_id text, const char *if_empty) {
    if (!id_is_set(text))
        return namer_label(namer, "", if_empty);
    array_extend(&namer->text_labels, text.value + (size_t)1);
    if (!namer->text_labels.items[text.value])
        namer->text_labels.items[text.value] =
            namer_label(namer, catalog_text(namer->names.catalog, text), "");
    return namer->text_labels.items[text.value];
}

uint32_t namer_line(struct namer *namer, const struct call *call) {
    if (!call->line)
        return call->name;
    array_extend(&namer->line_labels, call->location + (size_t)1);
    uint32_t *known = &namer->line_labels.items[call->location];
    if (!*known)
        *known = namer_take_text(
            namer, memory_format("%s %s:%" PRIu32, namer_text(namer, call->name),
                                 catalog_text(namer->names.catalog, call->file), call->line));
    return *known;
}

uint32_t namer_thread(struct namer *namer, struct thread_id thread) {
    array_extend(&namer->thread_labels, thread.value + (size_t)1);
    uint32_t *known = &namer->thread_labels.items[thread.value];
    struct thread named = *catalog_thread(namer->names.catalog, thread);
    if (!*known && !id_is_set(thread))
        *known = namer_label(namer, "", "(unknown thread)");
    if (!*known)
        *known =
            namer_take_text(namer, memory_format("%s (%" PRIu64 ")",
                                                 named.name ? named.name : "thread", named.tid));
    return *known;
}

struct site_id namer_extra_site(struct namer *namer, const char *name, struct stack_id stack) {
    struct extra_site site = {.label = namer_label(namer, name, "(unnamed)"), .stack = stack};
    uint32_t place = map_get(&namer->extra_site_ids, map_key(site.label, stack.value));
    if (!place) {
        array_push(&namer->extra_sites, site);
        place = (uint32_t)namer->extra_sites.count;
        map_put(&namer->extra_site_ids, map_key(site.label, stack.value), place);
    }
    return (struct site_id){(uint32_t)namer->names.catalog->sites.count + place - 1};
}

// NULL for one of the catalog's.
static const struct extra_site *extra_site(const struct namer *namer, struct site_id site) {
    size_t count = namer->names.catalog->sites.count;
    return site.value < count ? NULL : &namer->extra_sites.items[site.value - count];
}

struct stack_id namer_stack_of(const struct namer *namer, struct site_id site) {
    const struct extra_site *extra = extra_site(namer, site);
    return extra ? extra->stack : catalog_site(namer->names.catalog, site)->stack;
}

uint32_t namer_heap(struct namer *namer, struct site_id site) {
    const struct catalog *catalog = namer->names.catalog;
    const struct extra_site *extra = extra_site(namer, site);
    return extra
               ? extra->label
               : namer_catalog_text(namer,
                                    catalog_heap(catalog, catalog_site(catalog, site)->heap)->name,
                                    "(unnamed heap)");
}

static char *size_name(unsigned size_class) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (size_class <= 1)
        return memory_format("%u B", size_class);
    unsigned unit = (size_class - 1) / 10, low = 1u << (size_class - 1) % 10;
    unsigned high = unit == 0 ? 2 * low - 1 : 2 * low; // In bytes, the end can be given exactly.
    return memory_format("%u-%u %s", low, high, units[unit]);
}

static char *lifetime_name(unsigned lifetime_class) {
    if (lifetime_class == LIFETIME_NEVER_FREED)
        return memory_copy_text("(never freed)");
    if (lifetime_class == 0)
        return memory_copy_text("under 1 us");
    uint64_t low_ns = UINT64_C(1000) << min_u64(lifetime_class - 1, 52);
    return memory_format("%s to %s", format_duration(low_ns).text,
                         format_duration(2 * low_ns).text);
}

uint32_t namer_size(struct namer *namer, unsigned size_class) {
    if (!namer->size_labels[size_class])
        namer->size_labels[size_class] = namer_take_text(namer, size_name(size_class));
    return namer->size_labels[size_class];
}

uint32_t namer_lifetime(struct namer *namer, unsigned lifetime_class) {
    if (!namer->lifetime_labels[lifetime_class])
        namer->lifetime_labels[lifetime_class] =
            namer_take_text(namer, lifetime_name(lifetime_class));
    return namer->lifetime_labels[lifetime_class];
}

size_t namer_class_rank(const struct namer *namer, uint32_t label) {
    for (size_t rank = 0; rank <= POWER_CLASSES; rank++)
        if (namer->lifetime_labels[rank] == label ||
            (rank < POWER_CLASSES && namer->size_labels[rank] == label))
            return rank + 1;
    return 0;
}
