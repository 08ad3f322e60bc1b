#include "trace/model/moment.h"

#include "base/text/units.h"

bool moment_check_order(struct moment from, struct moment to, struct error *err) {
    if (from.first <= to.end && from.time_ns <= to.time_ns)
        return true;
    error_set(err, "the range starts at %s, after its end at %s", format_seconds(from.time_ns).text,
              format_seconds(to.time_ns).text);
    return error_add_hint(err, "give the earlier time first");
}
