// `memtrace options`.
#include "cli/commands/server/group.h"
#include "cli/text/terminal.h"
#include "inputs/setup.h"
#include "server/option_check.h"
#include "settings/places.h"

static void print_value(const struct settings *settings, enum setting setting, bool is_json) {
    const char *text = settings_value(settings, setting)->text;
    if (text && !is_json)
        terminal_put_text(stdout, text, 0);
    else
        setting_write(&(struct json_writer){.out = stdout}, NULL, settings, setting);
    putchar('\n');
}

bool command_options(const struct request *request, struct error *err) {
    const char *const *operands = request->operands.items;
    enum setting chosen;
    if (operands[0] && !setting_find(operands[0], &chosen, err))
        return false;
    if (operands[0] && operands[1])
        return settings_save(chosen, operands[1], option_check, err);

    CLEANUP(setup_free) struct setup setup = {0};
    if (!setup_read(&setup, request, SETUP_NEEDS_OPTIONS, terminal_print_warning, err))
        return false;
    bool is_json = request_has(request, OPTION_JSON);
    if (operands[0]) {
        print_value(&setup.settings, chosen, is_json);
    } else if (is_json) {
        settings_write(&(struct json_writer){.out = stdout}, &setup.settings);
        putchar('\n');
    } else {
        CLEANUP(memory_cleanup) char *path = places_options_file();
        fputs("memtrace: options are saved in ", stderr);
        terminal_put_text(stderr, path, 0);
        fputc('\n', stderr);
        for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
            printf("%-22s", setting_name(setting));
            print_value(&setup.settings, setting, false);
        }
    }
    return true;
}
