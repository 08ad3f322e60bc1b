// Answers the queries that the HTTP API serves.
#include "base/os/os.h"
#include "engine/queries/served.h"
#include "engine/request/parameters.h"
#include "engine/session.h"
#include "viewer/files.h"
#include "viewer/page.h"

#include <string.h>

// The page never changes a file, or uses its name again.
static struct session *session_kept_for(const char *name) {
    static struct session session;
    static char *kept_name;
    if (!kept_name || strcmp(kept_name, name) != 0) {
        session_free(&session);
        free(kept_name);
        session = session_start(PAGE_FILES_OPENER, SESSION_MANY_REQUESTS);
        kept_name = memory_copy_text(name);
    }
    return &session;
}

static bool reply_with_answer(struct session *session, const struct query *query,
                              const struct request *request, struct error *err) {
    CLEANUP(answer_free) struct answer answer = {0};
    if (!session_ask(session, query, request, &answer, err))
        return false;
    struct text_stream body;
    bool is_written = answer_write_json(&answer, text_stream_open(&body), err);
    CLEANUP(memory_cleanup) char *text = text_stream_close(&body);
    if (is_written)
        host_reply(STATUS_DONE, text, body.length);
    return is_written;
}

static const char *take_word(const char **next) {
    const char *word = *next;
    *next += strlen(word) + 1;
    return word;
}

// An exported page brings the patterns that were in force where it was made.
static text_array *saved_patterns_called(struct request *request, const char *name) {
    if (strcmp(name, "saved-hide") == 0)
        return &request->saved.hidden;
    if (strcmp(name, "saved-own") == 0)
        return &request->saved.own;
    return strcmp(name, "saved-not-own") == 0 ? &request->saved.not_own : NULL;
}

struct page_request {
    char *words;
    const struct query *query;
    struct request request;
};

static void page_request_free(struct page_request *asked) {
    array_free(&asked->request.saved.hidden);
    array_free(&asked->request.saved.own);
    array_free(&asked->request.saved.not_own);
    request_free(&asked->request);
    free(asked->words);
}

static enum status read_request(struct page_request *asked, struct error *err) {
    const char *next = asked->words;
    struct request *request = &asked->request;
    asked->query = served_query_find(take_word(&next), err);
    if (!asked->query)
        return STATUS_NOT_FOUND;
    request->syntax = &asked->query->syntax;
    array_push(&request->operands, take_word(&next));
    array_push(&request->values[OPTION_JSON], "");
    CLEANUP(array_cleanup) parameter_array parameters = {0};
    while (*next) {
        const char *name = take_word(&next), *value = take_word(&next);
        text_array *patterns = saved_patterns_called(request, name);
        if (patterns)
            array_push(patterns, value);
        else
            array_push(&parameters, (struct parameter){.name = name, .value = value});
    }
    return parameters_fill_request(request, &parameters, err) ? STATUS_DONE : STATUS_MALFORMED;
}

bool page_is_repeated(char *words) {
    CLEANUP(page_request_free) struct page_request asked = {.words = words};
    struct error reported_when_asked;
    return read_request(&asked, &reported_when_asked) == STATUS_DONE &&
           served_query_is_repeated(asked.query, &asked.request);
}

void page_ask(char *words, bool keeps_session) {
    CLEANUP(page_request_free) struct page_request asked = {.words = words};
    struct error err;
    enum status status = read_request(&asked, &err);
    if (status != STATUS_DONE) {
        page_reply_with_error(status, &err);
        return;
    }
    CLEANUP(session_free)
    struct session own_session = session_start(PAGE_FILES_OPENER, SESSION_ONE_REQUEST);
    struct session *session = &own_session;
    if (keeps_session)
        session = session_kept_for(request_operand(&asked.request, 0));
    if (!reply_with_answer(session, asked.query, &asked.request, &err))
        page_reply_with_error(err.kind == ERROR_USAGE ? STATUS_MALFORMED : STATUS_FAILED, &err);
}
