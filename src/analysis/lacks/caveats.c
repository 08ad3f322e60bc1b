#include "analysis/lacks/caveats.h"

#include "base/text/units.h"
#include "trace/model/weight.h"

#include <inttypes.h>
#include <string.h>

// Each of these returns true when there is nothing to say, as a check that passes.

static bool check_file(const struct trace *trace, struct error *caveat) {
    struct short_text end_text = format_seconds(trace->end_ns);
    const char *end = end_text.text;
    switch (trace->chunks.state) {
    case FILE_GROWING:
        return error_set(caveat, "the trace is still being recorded; this is its first %s", end);
    case FILE_CUT:
        error_set(caveat, "the trace is cut short at byte %" PRIu64 ", and was read up to %s",
                  trace->chunks.flaw_offset, end);
        return error_add_hint(caveat, "its recorder was killed, its disk was full or a copy broke "
                                      "off; blocks live at its end may have been freed later");
    case FILE_DAMAGED:
        error_set(caveat, "the trace is damaged at byte %" PRIu64 ", and was read up to %s",
                  trace->chunks.flaw_offset, end);
        return error_add_hint(caveat, "blocks live at its end may have been freed later; copy the "
                                      "file again if you can");
    default:
        return true;
    }
}

static bool check_ending(const struct trace *trace, struct error *caveat) {
    const struct property_value *properties = trace->catalog.properties;
    const char *detail = catalog_text(&trace->catalog, properties[PROPERTY_ENDING].text);
    uint32_t code = (uint32_t)properties[PROPERTY_END_STATUS].number;
    int status = (int)(code & 0xff);
    switch (trace_ending(trace)) {
    case ENDING_ABRUPT_EXIT:
        return error_set(caveat, "the program ended abruptly, as by _exit(), without its clean-up");
    case ENDING_SIGNAL:
        if (!status)
            return error_set(caveat, "the program ended abruptly; only its parent was told how");
        return error_set(caveat, "the program ended abruptly, by signal %d (%s)", status,
                         strsignal(status));
    case ENDING_EXCEPTION:
        return error_set(caveat, "the program ended abruptly, by exception 0x%08" PRIx32, code);
    case ENDING_EXEC:
        return error_set(caveat, "the program replaced itself with %s, which %s", detail,
                         status ? "has a trace of its own" : "was not recorded");
    case ENDING_STOPPED:
        return error_set(caveat, "recording stopped early: %s", detail);
    case ENDING_UNKNOWN:
        return trace->chunks.state != FILE_WHOLE ||
               error_set(caveat, "the trace does not say how the program ended");
    default:
        return true;
    }
}

static bool check_gaps(const struct trace *trace, struct error *caveat) {
    uint64_t events = 0;
    bool are_pauses = true;
    array_each (gap, &trace->gaps) {
        events += gap->events;
        are_pauses &= gap->is_pause;
    }
    if (trace->gaps.count == 0)
        return true;
    error_set(caveat,
              "%s%s between %s and %s, so a block made before that may only seem "
              "to be live",
              are_pauses ? ""
              : events   ? format_count(events).text
                         : "some",
              are_pauses ? "recording was paused" : " events were lost",
              format_seconds(trace->gaps.items[0].from_ns).text,
              format_seconds(array_last(&trace->gaps)->to_ns).text);
    return events &&
           error_add_hint(caveat, "to lose none, record with --when-full wait and a longer "
                                  "--max-wait");
}

void caveats_each(const struct trace *trace,
                  void (*tell)(void *context, const struct error *caveat), void *context) {
    struct error caveat;
    if (!check_file(trace, &caveat))
        tell(context, &caveat);
    if (!check_ending(trace, &caveat))
        tell(context, &caveat);
    if (!check_gaps(trace, &caveat))
        tell(context, &caveat);
    if (catalog_sample_bytes(&trace->catalog)) {
        error_set(&caveat, "bytes and counts are estimates, from a sample of one block in every %s",
                  format_size(catalog_sample_bytes(&trace->catalog)).text);
        tell(context, &caveat);
    }
    array_each (text, &trace->warnings) {
        error_set(&caveat, "%s", catalog_text(&trace->catalog, *text));
        tell(context, &caveat);
    }
}
