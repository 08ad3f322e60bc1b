#include "analysis/select/snapshot_choice.h"

#include "base/text/units.h"

const struct snapshot_entry *snapshot_for_occasion(const struct trace *trace,
                                                   enum snapshot_occasion occasion) {
    if (occasion == SNAPSHOT_BEFORE_EXIT)
        return trace->before_exit.occasion == occasion ? &trace->before_exit : NULL;
    const struct snapshot_entry *found = NULL;
    array_each (entry, &trace->snapshots)
        if (entry->occasion == occasion)
            found = entry;
    return found;
}

bool snapshot_is_name(const char *text) {
    return parse_count(text, &(uint64_t){0}) ||
           snapshot_occasion_called(text) != SNAPSHOT_ON_REQUEST;
}

const struct snapshot_entry *snapshot_called(const struct trace *trace, const char *name,
                                             struct error *err) {
    uint64_t number;
    if (!parse_count(name, &number)) {
        enum snapshot_occasion occasion = snapshot_occasion_called(name);
        const struct snapshot_entry *entry = snapshot_for_occasion(trace, occasion);
        if (entry)
            return entry;
        error_set(err, "%s has no snapshot:%s", trace->path, name);
        error_add_hint(err, "`record --snapshot %s` takes it",
                       occasion == SNAPSHOT_BEFORE_EXIT ? "exit" : name);
        return NULL;
    }
    if (number != 0 && number <= trace->snapshots.count)
        return &trace->snapshots.items[number - 1];
    error_set(err, "%s has %zu snapshot%s, counted from 1", trace->path, trace->snapshots.count,
              trace->snapshots.count == 1 ? "" : "s");
    error_add_hint(err, "--snapshot exit and `memtrace snapshot PID` make them");
    return NULL;
}

bool moment_is_peak(const struct trace *trace, struct moment moment) {
    return moment.end == trace->peak.position && moment.time_ns == trace->peak.time_ns;
}

static bool is_by(const struct snapshot_entry *entry, struct moment moment) {
    return entry->position <= moment.end && entry->time_ns <= moment.time_ns;
}

const struct snapshot_entry *snapshot_at(const struct trace *trace, struct moment moment) {
    const struct snapshot_entry *found = snapshot_for_occasion(trace, SNAPSHOT_NEAR_PEAK);
    if (found && moment_is_peak(trace, moment))
        return found;
    found = NULL;
    array_each (entry, &trace->snapshots)
        if (is_by(entry, moment))
            found = entry;
    const struct snapshot_entry *early = snapshot_for_occasion(trace, SNAPSHOT_BEFORE_EXIT);
    return early && is_by(early, moment) && (!found || found->span < early->span) ? early : found;
}
