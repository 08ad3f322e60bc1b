#include "symbols/search/symbol_places.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>

static int plain(char letter) {
    return letter == '\\' ? '/' : tolower((unsigned char)letter);
}

static bool starts_like(const char *text, const char *prefix) {
    for (; *prefix; text++, prefix++)
        if (plain(*text) != plain(*prefix))
            return false;
    return true;
}

char *symbol_places_remap(const struct symbol_places *places, const char *platform,
                          const char *path) {
    char *result = memory_copy_text(path);
    for (size_t i = 0; i < places->rule_count; i++) {
        const struct path_rule *rule = &places->rules[i];
        if (starts_like(platform, rule->platform) && starts_like(result, rule->from)) {
            CLEANUP(memory_cleanup) char *old = result;
            result = memory_format("%s%s", rule->to, old + strlen(rule->from));
        }
    }
    return result;
}

// The legacy tool calls an Xbox the second.
bool platform_is_windows(const char *platform) {
    return starts_like(platform, "Windows") || starts_like(platform, "Durango");
}
