#include "cli/text/growth.h"

#include "base/os/clock.h"

#include <stdio.h>

struct short_text text_growth_rate(uint64_t bytes_per_hour, uint64_t duration_ns) {
    static const struct {
        uint64_t seconds;
        const char *name;
    } units[] = {{.seconds = 3600, .name = "an hour"},
                 {.seconds = 60, .name = "a minute"},
                 {.seconds = 1, .name = "a second"}};
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && duration_ns < units[unit].seconds * NS_PER_SECOND)
        unit++;
    uint64_t per_hour = units[0].seconds / units[unit].seconds;
    struct short_text rate;
    snprintf(rate.text, sizeof rate.text, "%.30s %s",
             format_size((bytes_per_hour + per_hour / 2) / per_hour).text, units[unit].name);
    return rate;
}
