// `memtrace objects` and `memtrace why`.
#include "cli/text/objects.h"
#include "analysis/objects/graph/search.h"
#include "analysis/objects/micropython/heap_map.h"
#include "cli/commands/graph/group.h"
#include "engine/json/object_page.h"
#include "pages/pages.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEFAULT_TOP = 40 };

struct question {
    const struct arguments *arguments;
    struct graph_source source;
    struct graph_analysis analysis; // Made when it is first needed.
    struct row_window window;
    bool is_json;
    struct json_writer json;
};

static void question_free(struct question *question) {
    graph_analysis_free(&question->analysis);
    graph_source_close(&question->source);
}

static bool question_open(struct question *question, const struct arguments *arguments,
                          struct error *err) {
    question->arguments = arguments;
    question->is_json = arguments_has(arguments, OPTION_JSON);
    question->json.out = stdout;
    question->window.top = question->is_json ? 0 : DEFAULT_TOP;
    return arguments_count(arguments, OPTION_TOP, &question->window.top, err) &&
           arguments_count(arguments, OPTION_SKIP, &question->window.skip, err) &&
           graph_source_open(&question->source, arguments,
                             arguments_text(arguments, OPTION_AT, NULL), err);
}

static const struct graph_analysis *analysis_of(struct question *question) {
    if (!question->analysis.graph)
        question->analysis = graph_analyse(&question->source.graph);
    return &question->analysis;
}

static void end_object(struct question *question, uint32_t object) {
    if (question->source.add_json)
        question->source.add_json(question->source.context, &question->json, object);
    json_end_object(&question->json);
}

static bool check_flags(const struct arguments *arguments, struct error *err) {
    static const enum option views[] = {OPTION_SUMMARY, OPTION_OBJECT, OPTION_FIND, OPTION_MAP};
    const char *chosen = NULL;
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        if (chosen && arguments_has(arguments, views[i])) {
            error_usage(err, "--%s and --%s both say what to print", chosen,
                        OPTIONS[views[i]].name);
            return error_add_hint(err, "give one of them");
        }
        chosen = arguments_has(arguments, views[i]) ? OPTIONS[views[i]].name : chosen;
    }
    const char *input = arguments->operands.items[0];
    const char *page = arguments_text(arguments, OPTION_HTML, NULL);
    struct stat read, written;
    if (!page || (strcmp(input, "-") ? stat(input, &read) : fstat(STDIN_FILENO, &read)) != 0 ||
        stat(page, &written) != 0 || read.st_dev != written.st_dev || read.st_ino != written.st_ino)
        return true;
    error_set(err, "%s is the file that is being read", page);
    return error_add_hint(err, "give --html another name, such as memorymap.html");
}

static bool write_page(struct question *question, const char *path, struct error *err) {
    const struct graph_source *source = &question->source;
    if (!source->dump) {
        error_usage(err, "--html is for dumps, and this is a trace");
        return error_add_hint(err, "`memtrace open TRACE` shows its snapshots");
    }
    CLEANUP(array_cleanup)
    byte_array payload = object_page_payload(source->dump, analysis_of(question), source->title);
    signal(SIGXFSZ, SIG_IGN); // A file size limit is then an error that can be explained.
    FILE *out = fopen(path, "we");
    if (out) {
        page_write(out, &PAGE_OBJECTS, source->title, payload.items, payload.count);
        bool has_failed = ferror(out);
        if (fclose(out) == 0 && !has_failed)
            return true;
    }
    error_from_errno(err, "cannot write %s", path);
    return error_add_hint(err, "check its directory, and that there is room, or name another file");
}

static bool print_object(struct question *question, const char *address, struct error *err) {
    uint32_t object;
    if (!graph_source_find(&question->source, address, &object, err))
        return false;
    if (question->is_json) {
        json_begin_object(&question->json, NULL);
        json_object_members(&question->json, analysis_of(question), object, question->window);
        end_object(question, object);
    } else {
        text_object(&question->source, analysis_of(question), object, question->window);
    }
    return true;
}

static void print_found(struct question *question, const char *text) {
    CLEANUP(array_cleanup) u32_array found = graph_search(analysis_of(question), text);
    if (question->is_json)
        json_found_objects(&question->json, analysis_of(question), &found, question->window);
    else
        text_objects_found(analysis_of(question), &found, question->window);
}

static void print_summary(struct question *question) {
    const struct graph_source *source = &question->source;
    CLEANUP(graph_paths_free) struct graph_paths paths;
    graph_paths_find(&paths, &source->graph);
    if (question->is_json)
        json_object_summary(&question->json, NULL, &source->graph, &paths, source->dump,
                            question->window.top);
    else
        text_objects_summary(source, &paths, question->window.top);
}

// Standard output has the map alone, so that it can be compared with an earlier one.
static void print_text_map(const struct dump *dump) {
    dump_print_map(dump, stdout);
    fflush(stdout);
    if (dump->gc.blocks)
        text_gc_table(stderr, dump);
    if (isatty(STDOUT_FILENO))
        fputs("--summary explains the letters, and --html FILE makes a page to explore.\n", stderr);
}

static bool print_answer(struct question *question, struct error *err) {
    const struct arguments *arguments = question->arguments;
    const struct graph_source *source = &question->source;
    if (arguments_has(arguments, OPTION_OBJECT))
        return print_object(question, arguments_text(arguments, OPTION_OBJECT, NULL), err);
    if (arguments_has(arguments, OPTION_FIND))
        print_found(question, arguments_text(arguments, OPTION_FIND, NULL));
    else if (arguments_has(arguments, OPTION_SUMMARY) || (!question->is_json && !source->dump))
        print_summary(question);
    else if (!question->is_json)
        print_text_map(source->dump);
    else if (arguments_has(arguments, OPTION_MAP))
        json_object_map(&question->json, &source->graph, source->dump);
    else
        json_all_objects(&question->json, analysis_of(question), question->window);
    return true;
}

bool command_objects(const struct arguments *arguments, struct error *err) {
    CLEANUP(question_free) struct question question = {0};
    const char *page = arguments_text(arguments, OPTION_HTML, NULL);
    if (!check_flags(arguments, err) || !question_open(&question, arguments, err) ||
        (page && !write_page(&question, page, err)) || !print_answer(&question, err))
        return false;
    if (question.is_json)
        putchar('\n');
    return true;
}

bool command_why(const struct arguments *arguments, struct error *err) {
    CLEANUP(question_free) struct question question = {0};
    uint32_t object;
    if (!question_open(&question, arguments, err) ||
        !graph_source_find(&question.source, arguments->operands.items[1], &object, err))
        return false;
    if (question.is_json) {
        json_begin_object(&question.json, NULL);
        json_why_members(&question.json, analysis_of(&question), object, question.window.top);
        end_object(&question, object);
        putchar('\n');
    } else {
        text_why(&question.source, analysis_of(&question), object, question.window.top);
    }
    return true;
}
