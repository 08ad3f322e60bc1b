#include "export/formats.h"

#define AXIS_OPTIONS OPTION_BY, OPTION_PERSPECTIVE
#define PROFILE_OPTIONS AXIS_OPTIONS, OPTION_MEASURE
#define RUN_OPTIONS OPTION_RUN, OPTION_BUILD

static const struct export_format FORMATS[] = {
    {.name = "pprof",
     .write = export_pprof,
     .options = OPTION_LIST(OPTION_MEASURE),
     .endings = {".pprof", ".pb.gz"},
     .shows_moment = true},
    {.name = "folded",
     .write = export_folded,
     .options = OPTION_LIST(PROFILE_OPTIONS),
     .endings = {".folded"},
     .shows_moment = true},
    {.name = "speedscope",
     .write = export_speedscope,
     .options = OPTION_LIST(PROFILE_OPTIONS),
     .endings = {".speedscope.json"},
     .shows_moment = true},
    {.name = "massif",
     .write = export_massif,
     .options = OPTION_LIST(AXIS_OPTIONS),
     .endings = {".massif"}},
    {.name = "heaptrack",
     .write = export_heaptrack,
     .endings = {".heaptrack", ".heaptrack.zst", ".heaptrack.gz"}},
    {.name = "csv",
     .write = export_csv,
     .options = OPTION_LIST(PROFILE_OPTIONS),
     .endings = {".csv", ".csv.gz"},
     .shows_moment = true},
    {.name = "parquet", .options = OPTION_LIST(RUN_OPTIONS)},
    {.name = "html", .write = export_html, .endings = {".html"}, .shows_moment = true},
};

static bool suits_name(const struct export_format *format, const char *path) {
    for (size_t i = 0; i < COUNT_OF(format->endings) && format->endings[i]; i++)
        if (path_has_ending(path, format->endings[i]))
            return true;
    return false;
}

static bool check_options(const struct export_format *format, const struct request *request,
                          struct error *err) {
    option_list of_some_formats = OPTION_LIST(PROFILE_OPTIONS, RUN_OPTIONS);
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        if (request_has(request, option) && options_include(of_some_formats, option) &&
            !options_include(format->options, option)) {
            error_usage(err, "--%s means nothing to %s", OPTIONS[option].name, format->name);
            return error_add_hint(err, "leave it out");
        }
    }
    if (!format->shows_moment && request_has(request, OPTION_AT) &&
        request_has(request, OPTION_TO)) {
        error_usage(err, "--at and --to both say where %s ends", format->name);
        return error_add_hint(err, "give one of them");
    }
    return true;
}

const struct export_format *export_format_choose(const struct request *request, struct error *err) {
    const char *output = request_text(request, OPTION_EXPORT_OUTPUT, "-");
    const char *names[COUNT_OF(FORMATS) + 1] = {NULL};
    size_t index = COUNT_OF(FORMATS);
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        names[i] = FORMATS[i].name;
        if (suits_name(&FORMATS[i], output))
            index = i;
    }
    if (!request_choice(request, OPTION_FORMAT, names, &index, err))
        return NULL;
    if (index == COUNT_OF(FORMATS)) {
        error_usage(err, "`memtrace export` needs a format");
        error_add_hint(err, "add --format with %s", OPTIONS[OPTION_FORMAT].help);
        return NULL;
    }
    return check_options(&FORMATS[index], request, err) ? &FORMATS[index] : NULL;
}
