#include "engine/trace_cache.h"

#include <string.h>

static void forget_names(struct cached_trace *cached) {
    outlines_free(&cached->outlines);
    array_free(&cached->namer.names.hiding.patterns);
    namer_free(&cached->namer);
    strings_free(&cached->hidden_texts);
    cached->outlines = (struct outlines){0};
    cached->namer = (struct namer){0};
    cached->hidden_texts = (struct strings){0};
}

void trace_cache_free(struct trace_cache *cache) {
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

static bool is_same_hiding(struct hiding a, struct hiding b) {
    if (a.shows_noise != b.shows_noise || a.patterns.count != b.patterns.count)
        return false;
    for (size_t i = 0; i < a.patterns.count; i++)
        if (strcmp(a.patterns.items[i], b.patterns.items[i]) != 0)
            return false;
    return true;
}

static void start_names(struct cached_trace *cached, struct hiding hiding) {
    forget_names(cached);
    struct frame_names *names = &cached->namer.names;
    names->catalog = &cached->trace->catalog;
    names->hiding.shows_noise = hiding.shows_noise;
    array_each (pattern, &hiding.patterns) {
        uint32_t copy = strings_add(&cached->hidden_texts, *pattern);
        array_push(&names->hiding.patterns, strings_get(&cached->hidden_texts, copy));
    }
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
