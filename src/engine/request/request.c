#include "engine/request/request.h"

#include "base/text/units.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

void request_free(struct request *request) {
    for (size_t option = 0; option < OPTION_COUNT; option++)
        array_free(&request->values[option]);
    array_free(&request->operands);
}

const char *request_text(const struct request *request, enum option option, const char *fallback) {
    return request_has(request, option) ? *array_last(&request->values[option]) : fallback;
}

static bool refuse_value(enum option option, const char *text, const char *wanted,
                         struct error *err) {
    error_usage(err, "--%s does not take \"%s\"", OPTIONS[option].name, text);
    return error_add_hint(err, "give %s", wanted);
}

bool request_count(const struct request *request, enum option option, uint64_t *count,
                   struct error *err) {
    const char *text = request_text(request, option, NULL);
    if (!text || parse_count(text, count))
        return true;
    return refuse_value(option, text, "a whole number", err);
}

bool request_size(const struct request *request, enum option option, uint64_t *bytes,
                  struct error *err) {
    const char *text = request_text(request, option, NULL);
    if (!text || parse_size(text, bytes))
        return true;
    return refuse_value(option, text, "a size such as 4096, 0x1000, 64k or 1.5MiB", err);
}

bool request_duration(const struct request *request, enum option option, uint64_t *duration_ns,
                      struct error *err) {
    const char *text = request_text(request, option, NULL);
    if (!text || parse_duration(text, duration_ns))
        return true;
    return refuse_value(option, text, "a duration such as 1.5, 250ms or 2m30s", err);
}

bool request_choice(const struct request *request, enum option option, const char *const *choices,
                    size_t *index, struct error *err) {
    const char *text = request_text(request, option, NULL);
    if (!text)
        return true;
    char list[256] = "";
    for (size_t i = 0; choices[i]; i++) {
        if (strcasecmp(text, choices[i]) == 0) {
            *index = i;
            return true;
        }
        const char *separator = choices[i + 1] ? ", " : " or ";
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", i == 0 ? "" : separator, choices[i]);
    }
    return refuse_value(option, text, list, err);
}
