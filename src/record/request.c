#include "record/request.h"

#include <stdio.h>

enum { MIN_RING_BUFFERS = 2 };

void pool_options_apply(const struct pool_options *options, struct pool *pool,
                        uint32_t buffer_count) {
    struct pool_settings *settings = &pool->settings;
    settings->version = POOL_VERSION;
    settings->buffer_count = buffer_count;
    settings->ring_buffer_limit = (uint32_t)min_u64(
        max_u64(options->ring_bytes / POOL_BUFFER_BYTES, MIN_RING_BUFFERS), buffer_count);
    settings->skips_python_objects = options->skips_python_objects;
    settings->keeps_python_frames = options->keeps_python_frames;
    settings->record_free_stacks = options->record_free_stacks;
    settings->use_shared_clock = options->use_shared_clock;
    settings->max_wait_ns = options->max_wait_ns;
    settings->takes_stack_numbers = options->takes_stack_numbers;
    settings->wants_snapshot_at_exit = options->wants_snapshot_at_exit;
    settings->wants_snapshot_at_peak = options->wants_snapshot_at_peak;
    settings->wants_snapshot_at_crash = options->wants_snapshot_at_crash;
    settings->image = options->image;
    if (options->recorder_address)
        snprintf(settings->recorder_address, sizeof settings->recorder_address, "%s",
                 options->recorder_address);
    if (options->runtime_path)
        snprintf(settings->runtime_path, sizeof settings->runtime_path, "%s",
                 options->runtime_path);
    settings->follows_forks = options->follows_forks;
    settings->sample_bytes = options->sample_bytes;
    atomic_store(&pool->skip_reasons, (options->is_paused ? POOL_IS_PAUSED : 0u) |
                                          (options->sample_bytes ? POOL_IS_SAMPLED : 0u));
    atomic_store(&pool->rss.worth_ns, POOL_RSS_WAIT_NS);
}

void recorder_result_free(struct recorder_result *result) {
    free(result->trace_path);
    array_each (path, &result->other_paths)
        free(*path);
    array_free(&result->other_paths);
    strings_free(&result->told_lacks);
}
