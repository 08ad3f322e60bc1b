#include "engine/trace_cache.h"

#include <string.h>

static void forget_names(struct cached_trace *cached) {
    outlines_free(&cached->outlines);
    hiding_free(&cached->namer.names.hiding);
    namer_free(&cached->namer);
    strings_free(&cached->hidden_texts);
    cached->outlines = (struct outlines){0};
    cached->namer = (struct namer){0};
    cached->hidden_texts = (struct strings){0};
}

void cached_dump_free(struct cached_dump *cached) {
    dump_free(cached->dump);
    graph_free(&cached->graph);
    free(cached->name);
    free(cached->file_name);
    *cached = (struct cached_dump){0};
}

void trace_cache_free(struct trace_cache *cache) {
    cached_dump_free(&cache->dump);
    array_each (each, &cache->traces) {
        struct cached_trace *cached = *each;
        forget_names(cached);
        trace_close(cached->trace);
        source_release(cached->source);
        free(cached->name);
        free(cached);
    }
    array_free(&cache->traces);
}

// A file is opened once, since a pipe cannot be opened again and a conversion takes long.
static struct source *source_called(struct trace_cache *cache, const char *name,
                                    struct error *err) {
    array_each (cached, &cache->traces)
        if (strcmp((*cached)->name, name) == 0)
            return source_retain((*cached)->source);
    return cache->opener.open_trace(cache->opener.context, name, err);
}

static struct cached_trace *find_or_add(struct trace_cache *cache, const char *name,
                                        enum trace_checking checking, struct error *err) {
    array_each (cached, &cache->traces)
        if (strcmp((*cached)->name, name) == 0 && (*cached)->checking == checking)
            return *cached;
    struct source *source = source_called(cache, name, err);
    if (!source)
        return NULL;
    struct cached_trace *added = memory_zeroed(1, sizeof *added);
    added->name = memory_copy_text(name);
    added->source = source;
    added->checking = checking;
    array_push(&cache->traces, added);
    return added;
}

static bool are_same_texts(const text_array *a, const text_array *b) {
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (strcmp(a->items[i], b->items[i]) != 0)
            return false;
    return true;
}

static bool is_same_hiding(struct hiding a, struct hiding b) {
    return a.shows_noise == b.shows_noise && a.credits_innermost == b.credits_innermost &&
           are_same_texts(&a.patterns, &b.patterns) && are_same_texts(&a.own, &b.own) &&
           are_same_texts(&a.not_own, &b.not_own);
}

static text_array keep_texts(struct strings *kept, const text_array *texts) {
    text_array copies = {0};
    array_each (text, texts)
        array_push(&copies, strings_get(kept, strings_add(kept, *text)));
    return copies;
}

static void start_names(struct cached_trace *cached, struct hiding hiding) {
    forget_names(cached);
    hiding.patterns = keep_texts(&cached->hidden_texts, &hiding.patterns);
    hiding.own = keep_texts(&cached->hidden_texts, &hiding.own);
    hiding.not_own = keep_texts(&cached->hidden_texts, &hiding.not_own);
    cached->namer.names.catalog = &cached->trace->catalog;
    cached->namer.names.hiding = hiding;
}

struct cached_trace *trace_cache_get(struct trace_cache *cache, const char *name,
                                     enum trace_checking checking, struct hiding hiding,
                                     struct error *err) {
    struct cached_trace *cached = find_or_add(cache, name, checking, err);
    if (!cached)
        return NULL;
    if (!cached->trace) {
        cached->trace = trace_open_source(cached->source, checking, err);
        if (!cached->trace)
            return NULL;
        start_names(cached, hiding);
    } else if (!is_same_hiding(cached->namer.names.hiding, hiding)) {
        start_names(cached, hiding);
    }
    return cached;
}
