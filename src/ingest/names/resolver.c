#include "ingest/names/resolver.h"

#include "base/os/clock.h"
#include "base/os/file.h"
#include "symbols/demangle.h"
#include "symbols/symbol_file.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

struct module_files {
    struct module_id id;
    int fd;
    char *path, *build_id, *platform;
    bool was_opened;
    struct module_symbols *symbols; // NULL if that failed.
};

struct request {
    struct module_files *module;
    uint64_t offset;
    struct frame_id frame;
};

// Texts are in the thread's own table, where they never move.
struct result {
    struct frame_id frame; // 0 for a warning, which is in `function`.
    uint32_t level;
    struct source_frame source;
    struct module_id module; // Of a warning.
};

typedef ARRAY(struct request) request_array;
typedef ARRAY(struct result) result_array;

struct resolver {
    struct symbol_places places;
    pthread_t thread;
    atomic_bool is_stopping;

    // The owner's.
    ARRAY(struct module_files *) modules;
    request_array unsent;
    size_t total;

    // Under the mutex.
    pthread_mutex_t mutex;
    pthread_cond_t has_requests, has_caught_up;
    request_array requests;
    result_array results;
    size_t done;

    // The thread's, as are the modules' fields once a request names them.
    struct strings texts;
};

static const char *keep_text(struct resolver *resolver, const char *text) {
    return strings_get(&resolver->texts, strings_add(&resolver->texts, text));
}

static void add_result(struct resolver *resolver, struct result result) {
    pthread_mutex_lock(&resolver->mutex);
    array_push(&resolver->results, result);
    pthread_mutex_unlock(&resolver->mutex);
}

static void open_symbols(struct resolver *resolver, struct module_files *module) {
    struct wanted_module wanted = {module->fd, module->path, module->build_id, module->platform};
    struct error err = {0};
    module->was_opened = true;
    module->symbols = module_symbols_open(&resolver->places, wanted, &err);
    fd_cleanup(&module->fd);
    module->fd = -1;
    bool is_windows = platform_is_windows(module->platform);
    if (is_windows ? *err.message : !module->symbols && module->path[0] == '/') {
        error_add_context(&err, "frames in %s %s", path_last_element(module->path),
                          module->symbols ? "have only its exported names" : "have no names");
        CLEANUP(memory_cleanup)
        char *text = memory_format(is_windows ? "%s; %s" : "%s%.0s", err.message, err.hint);
        add_result(resolver, (struct result){.source.function = keep_text(resolver, text),
                                             .module = module->id});
    }
}

static void resolve(struct resolver *resolver, const struct request *request) {
    if (!request->module->was_opened)
        open_symbols(resolver, request->module);
    struct module_symbols *symbols = request->module->symbols;
    if (symbols)
        pthread_mutex_lock(&symbols->mutex);
    const struct source_frame *found = NULL;
    // One byte back from a return address is inside the call.
    size_t count = symbols ? symbol_file_lookup(symbols->file, request->offset - 1, &found) : 0;
    pthread_mutex_lock(&resolver->mutex);
    for (uint32_t level = 0; level < count; level++) {
        struct source_frame source = {keep_text(resolver, found[level].function),
                                      keep_text(resolver, found[level].file), found[level].line};
        array_push(&resolver->results, (struct result){request->frame, level, source});
    }
    resolver->done++;
    pthread_mutex_unlock(&resolver->mutex);
    if (symbols)
        pthread_mutex_unlock(&symbols->mutex);
}

static void *run(void *argument) {
    struct resolver *resolver = argument;
    while (!atomic_load(&resolver->is_stopping)) {
        pthread_mutex_lock(&resolver->mutex);
        while (resolver->requests.count == 0 && !atomic_load(&resolver->is_stopping)) {
            pthread_cond_signal(&resolver->has_caught_up);
            pthread_cond_wait(&resolver->has_requests, &resolver->mutex);
        }
        CLEANUP(array_cleanup) request_array batch = resolver->requests;
        resolver->requests = (request_array){0};
        pthread_mutex_unlock(&resolver->mutex);
        array_each (request, &batch)
            if (!atomic_load(&resolver->is_stopping))
                resolve(resolver, request);
    }
    return NULL;
}

struct resolver *resolver_create(struct symbol_places places, struct error *err) {
    CLEANUP(memory_cleanup) struct resolver *resolver = memory_zeroed(1, sizeof *resolver);
    resolver->places = places;
    pthread_mutex_init(&resolver->mutex, NULL);
    pthread_cond_init(&resolver->has_requests, NULL);
    pthread_cond_init(&resolver->has_caught_up, NULL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, DEMANGLE_STACK_BYTES);
    int failure = pthread_create(&resolver->thread, &attributes, run, resolver);
    pthread_attr_destroy(&attributes);
    if (!failure)
        return TAKE(resolver);
    errno = failure;
    error_from_errno(err, "cannot start a thread to find function names");
    return NULL;
}

void resolver_destroy(struct resolver *resolver) {
    if (!resolver)
        return;
    pthread_mutex_lock(&resolver->mutex);
    atomic_store(&resolver->is_stopping, true);
    pthread_cond_signal(&resolver->has_requests);
    pthread_mutex_unlock(&resolver->mutex);
    pthread_join(resolver->thread, NULL);

    array_each (entry, &resolver->modules) {
        struct module_files *module = *entry;
        if (!module)
            continue;
        fd_cleanup(&module->fd);
        module_symbols_close(module->symbols);
        free(module->platform);
        free(module->path);
        free(module->build_id);
        free(module);
    }
    array_free(&resolver->modules);
    array_free(&resolver->unsent);
    array_free(&resolver->requests);
    array_free(&resolver->results);
    strings_free(&resolver->texts);
    free(resolver);
}

void resolver_add_module(struct resolver *resolver, struct module_id module,
                         struct wanted_module wanted) {
    struct module_files *files = memory_zeroed(1, sizeof *files);
    *files =
        (struct module_files){module, wanted.fd, memory_copy_text(wanted.path),
                              memory_copy_text(wanted.build_id), memory_copy_text(wanted.platform)};
    array_extend(&resolver->modules, module.value + (size_t)1);
    resolver->modules.items[module.value] = files;
}

void resolver_add_frame(struct resolver *resolver, struct frame_id frame, struct module_id module,
                        uint64_t offset) {
    array_push(&resolver->unsent,
               (struct request){resolver->modules.items[module.value], offset, frame});
    resolver->total++;
}

static void store_results(const result_array *results, struct catalog *catalog,
                          const struct resolver_listener *listener) {
    array_each (result, results) {
        if (!id_is_set(result->frame)) {
            listener->on_warning(listener->context, result->module, result->source.function);
            continue;
        }
        struct symbol symbol = {catalog_add_text(catalog, result->source.function),
                                catalog_add_text(catalog, result->source.file),
                                result->source.line};
        catalog_add_symbol(catalog, result->frame, result->level, symbol);
        if (result->level == 0)
            listener->on_frame(listener->context, result->frame);
    }
}

struct resolver_progress resolver_collect(struct resolver *resolver, struct catalog *catalog,
                                          const struct resolver_listener *listener,
                                          uint64_t wait_ns) {
    pthread_mutex_lock(&resolver->mutex);
    array_each (request, &resolver->unsent)
        array_push(&resolver->requests, *request);
    if (resolver->unsent.count)
        pthread_cond_signal(&resolver->has_requests);
    resolver->unsent.count = 0;
    if (wait_ns && resolver->done < resolver->total) {
        uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + wait_ns;
        struct timespec deadline = {(time_t)(deadline_ns / NS_PER_SECOND),
                                    (long)(deadline_ns % NS_PER_SECOND)};
        pthread_cond_clockwait(&resolver->has_caught_up, &resolver->mutex, CLOCK_MONOTONIC,
                               &deadline);
    }
    CLEANUP(array_cleanup) result_array results = resolver->results;
    resolver->results = (result_array){0};
    struct resolver_progress progress = {resolver->done, resolver->total};
    pthread_mutex_unlock(&resolver->mutex);
    store_results(&results, catalog, listener);
    return progress;
}

static void tell_of_frame(void *builder, struct frame_id frame) {
    builder_frame_resolved(builder, frame);
}

static void tell_of_warning(void *builder, struct module_id module, const char *text) {
    builder_add_note(builder, (struct note){.kind = NOTE_WARNING,
                                            .warning = {.text = text, .unnamed_module = module}});
}

struct resolver_progress resolver_exchange(struct resolver *resolver, struct builder *builder,
                                           uint64_t wait_ns) {
    return resolver_collect(resolver, builder->catalog,
                            &(struct resolver_listener){builder, tell_of_frame, tell_of_warning},
                            wait_ns);
}
