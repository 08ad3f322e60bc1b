// Nothing points to a leaked block, so it gets its type from where it was made: from the variable
// that it was put in there, or from the other blocks of its site. That needs all of the site's
// blocks to agree: none has another type, a size that does not fit, or a holder that keeps it as
// something else.
#include "record/linux/snapshot/types/typing.h"

// Such as `xmalloc`, each of which returns what it gets.
enum { MOST_WRAPPERS = 4 };

// Returns 1 + a place in `results`.
static uint32_t result_at(struct typing *typing, struct frame_id frame) {
    uint32_t place = map_get(&typing->results_by_frame, frame.value);
    if (place)
        return place;
    uint64_t return_addr = process_types_address_of(&typing->types, frame);
    array_push(&typing->results,
               return_addr ? result_types_at(&typing->types, typing->members.memory, return_addr)
                           : (struct result_types){0});
    map_put(&typing->results_by_frame, frame.value, (uint32_t)typing->results.count);
    return (uint32_t)typing->results.count;
}

// 0 if they are all numbers or bytes.
static uint64_t largest_struct_bytes(const struct result_types *result) {
    uint64_t largest = 0;
    for (size_t i = 0; i < result->count; i++)
        if (result->items[i]->kind != TYPE_SCALAR)
            largest = max_u64(largest, result->items[i]->size);
    return largest;
}

// A wrapper may keep the block as bytes, or as the header that all its objects start with. So its
// caller's variable comes first, unless that points to less.
static uint32_t result_of_stack(struct typing *typing, struct stack_id stack) {
    uint32_t best = 0;
    uint64_t best_bytes = 0;
    for (int depth = 0; depth <= MOST_WRAPPERS && id_is_set(stack); depth++) {
        struct stack call = *catalog_stack(typing->catalog, stack);
        uint32_t place = result_at(typing, call.frame);
        const struct result_types *found = &typing->results.items[place - 1];
        uint64_t bytes = largest_struct_bytes(found);
        if (!best_bytes || bytes > best_bytes) {
            best = place;
            best_bytes = bytes;
        }
        if (!found->is_returned)
            break;
        stack = call.parent;
    }
    return best;
}

struct result_types typing_result_of(struct typing *typing, uint32_t block) {
    struct site_typing *site = &typing->sites[block_index_get(typing->index, block)->site.value];
    if (!site->result)
        site->result = result_of_stack(
            typing, process_types_callers(&typing->types, typing_site(typing, block)));
    return site->result ? typing->results.items[site->result - 1] : (struct result_types){0};
}

void typing_claim_by_result(struct typing *typing) {
    for (uint32_t block = 0; block < typing->index->blocks.count; block++) {
        if (typing->blocks[block].type || typing_own_type(typing, block).type)
            continue;
        struct result_types result = typing_result_of(typing, block);
        struct plain_pointer pointer = {.source = NO_BLOCK, .target = block};
        for (size_t i = 0; i < result.count; i++) {
            pointer.type = result.items[i];
            if (result.count == 1 || typing_fits_as_one(typing, block, pointer.type))
                array_push(&typing->guesses, pointer);
        }
    }
}

struct site_agreement {
    const struct data_type *type;
    bool is_array, is_broken;
    uint32_t typed, untyped; // Counts of blocks.
    uint64_t newest_birth;
    bool is_newest_typed;
    bool has_firm_witness; // Found out only if it needs one.
};

static bool fits(const struct typing *typing, uint32_t block, struct site_agreement site) {
    const struct type_member *flexible = flexible_member_of(site.type);
    uint64_t size = typing_size(typing, block);
    if (site.is_array)
        return size % site.type->size == 0;
    return flexible ? size >= flexible->offset : size == site.type->size;
}

static void hear(struct site_agreement *site, const struct block_type *block) {
    if (!block->type) {
        site->is_broken |= block->is_contested || block->is_held_as_other;
        return;
    }
    bool is_array = layout_is_array(block->layout);
    // Nodes have types of their own, and the other layouts need their container.
    site->is_broken |=
        block->layout == LAYOUT_NODE || block->layout == LAYOUT_TABLE || block->first_offset ||
        (site->type && (!data_type_equal(site->type, block->type) || site->is_array != is_array));
    site->type = block->type;
    site->is_array = is_array;
}

static void count_block(struct site_agreement *site, uint64_t birth, bool is_typed) {
    site->typed += is_typed;
    site->untyped += !is_typed;
    if (birth >= site->newest_birth) {
        site->newest_birth = birth;
        site->is_newest_typed = is_typed;
    }
}

// A pointer that is overwritten again and again holds its site's newest block. One that holds an
// older block among many unknown ones is as likely to dangle, so its word alone does not spread.
static bool lacks_witness(const struct site_agreement *site) {
    return site->typed < site->untyped && !site->is_newest_typed && !site->has_firm_witness;
}

bool typing_claim_by_site(struct typing *typing) {
    uint32_t count = (uint32_t)typing->index->blocks.count;
    CLEANUP(memory_cleanup)
    struct site_agreement *sites = memory_zeroed(typing->catalog->sites.count, sizeof *sites);
    CLEANUP(array_cleanup) u32_array untyped = {0};
    for (uint32_t block = 0; block < count; block++) {
        const struct block *made = block_index_get(typing->index, block);
        hear(&sites[made->site.value], &typing->blocks[block]);
        count_block(&sites[made->site.value], made->birth, typing->blocks[block].type != NULL);
        if (!typing->blocks[block].type)
            array_push(&untyped, block);
    }
    for (uint32_t block = 0; block < count; block++) {
        if (!typing->blocks[block].type)
            continue;
        struct site_agreement *site = &sites[block_index_get(typing->index, block)->site.value];
        if (lacks_witness(site))
            site->has_firm_witness = !typing_rests_on_pointer(typing, block);
    }
    array_each (block, &untyped) {
        struct site_agreement *site = &sites[block_index_get(typing->index, *block)->site.value];
        // One line of a script makes things of all types.
        struct stack_id stack = typing_site(typing, *block)->stack;
        site->is_broken |=
            !site->type || lacks_witness(site) || !id_is_set(stack) ||
            !fits(typing, *block, *site) ||
            catalog_frame_kind(typing->catalog, catalog_stack(typing->catalog, stack)->frame) !=
                FRAME_NATIVE;
    }
    size_t before = typing->claimed.count;
    array_each (block, &untyped) {
        struct site_agreement site = sites[block_index_get(typing->index, *block)->site.value];
        if (!site.is_broken)
            typing_claim(
                typing, *block,
                (struct block_type){.type = site.type,
                                    .layout = site.is_array ? LAYOUT_ELEMENTS : LAYOUT_OBJECT,
                                    .evidence = EVIDENCE_OF_SITE,
                                    .giver = NO_BLOCK});
    }
    return typing->claimed.count > before;
}
