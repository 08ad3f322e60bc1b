// Gives names to the parts of a trace, as trees show them. Each name is kept once, under a small
// number called its label, so that a tree compares labels and never texts. Label 0 is no name.
#pragma once

#include "analysis/names/frame_names.h"
#include "analysis/names/stack_descent.h"
#include "analysis/names/stack_index.h"
#include "analysis/select/group_key.h"

// Stands for something that has a stack but no heap, such as a mapping.
struct extra_site {
    uint32_t label; // In place of a heap's name.
    struct stack_id stack;
};

// Set the catalog and the hiding in `names`; the rest starts as zeros. It can serve many trees,
// on one thread at a time.
struct namer {
    struct frame_names names;
    struct stack_descent descent;
    struct stack_index stack_index;
    struct ancestors outer_scopes;
    u32_array thread_labels, text_labels;
    u32_array line_labels; // By a call's location.
    // By a function's text. In a catalog that merges traces, one line stands for all of these.
    struct map functions_with_merged_lines;
    uint32_t empty_label;
    ARRAY(struct extra_site) extra_sites; // Numbered on from the catalog's.
    struct map extra_site_ids;

    uint32_t size_labels[POWER_CLASSES], lifetime_labels[POWER_CLASSES + 1];
};

void namer_free(struct namer *namer);

static inline const char *namer_text(const struct namer *namer, uint32_t label) {
    return strings_get(&namer->names.labels, label);
}

// 1 + the class that a label of a size or a lifetime stands for; 0 for any other label.
size_t namer_class_rank(const struct namer *namer, uint32_t label);

// "FUNCTION FILE:LINE", or the function alone if its line is unknown.
uint32_t namer_line(struct namer *namer, const struct call *call);

// "NAME (TID)".
uint32_t namer_thread(struct namer *namer, struct thread_id thread);

// A site for the keys of a tally.
struct site_id namer_extra_site(struct namer *namer, const char *name, struct stack_id stack);

// These two also take the sites that namer_extra_site() gives.
uint32_t namer_heap(struct namer *namer, struct site_id site);
struct stack_id namer_stack_of(const struct namer *namer, struct site_id site);

// "1-2 KiB"; "8 us to 16 us".
uint32_t namer_size(struct namer *namer, unsigned size_class);
uint32_t namer_lifetime(struct namer *namer, unsigned lifetime_class);

// For any other name. An empty text is shown as `if_empty`.
uint32_t namer_label(struct namer *namer, const char *text, const char *if_empty);
uint32_t namer_catalog_text(struct namer *namer, struct text_id text, const char *if_empty);
// Frees the text.
uint32_t namer_take_text(struct namer *namer, char *text);
