#include "engine/session.h"

#include "analysis/lacks/caveats.h"

struct session session_start(struct opener opener, enum session_use use) {
    return (struct session){
        .cache = {.opener = opener, .expects_more_requests = use == SESSION_MANY_REQUESTS}};
}

void session_free(struct session *session) {
    trace_cache_free(&session->cache);
}

static bool attempt(struct session *session, const struct query *query,
                    const struct request *request, enum trace_checking checking,
                    struct answer *answer, struct error *err) {
    *answer = (struct answer){.query = query,
                              .request = request,
                              .data = memory_zeroed(1, query->data_bytes),
                              .cache = &session->cache,
                              .checking = checking};
    if (!query->opens_own_inputs && !answer_open_view(answer, request_operand(request, 0), err))
        return false;
    return query->find(answer, err);
}

// Checking only what is read keeps a query's cost apart from the trace's length. If that meets
// damage, the whole file is checked, and the answer comes from the part before the damage.
static bool find(struct session *session, const struct query *query, const struct request *request,
                 struct answer *answer, struct error *err) {
    if (!query->checks_whole_file || request_has(request, OPTION_QUICK)) {
        if (attempt(session, query, request, TRACE_CHECK_AS_READ, answer, err))
            return true;
        if (err->kind != ERROR_DAMAGED)
            return false;
        answer_free(answer);
    }
    return attempt(session, query, request, TRACE_CHECK_ALL, answer, err);
}

struct trace_warnings {
    struct answer *answer;
    const char *path; // To put before each, or NULL.
};

static void add_warning(void *context, const struct error *warning) {
    const struct trace_warnings *warnings = context;
    array_push(&warnings->answer->warnings, *warning);
    if (warnings->path)
        error_add_context(array_last(&warnings->answer->warnings), "%s", warnings->path);
}

// The one place where an answer learns what its traces lack. `failure` is NULL if there was none.
static void warn_of_traces(struct answer *answer, const struct error *failure) {
    bool has_several = answer->views.count > 1 || answer->request->is_one_of_several;
    array_each (each, &answer->views) {
        const struct view *view = *each;
        if (!view->trace)
            continue;
        struct trace_warnings warnings = {.answer = answer,
                                          .path = has_several ? view->trace->path : NULL};
        // A cut may also be why a mark or a time was not found.
        if (!failure || (failure->kind == ERROR_FAILURE && view->trace->chunks.state != FILE_WHOLE))
            caveats_each(view->trace, add_warning, &warnings);
        if (!failure && view->filters.has_warning)
            add_warning(&warnings, &view->filters.warning);
    }
}

bool session_ask(struct session *session, const struct query *query, const struct request *request,
                 struct answer *answer, struct error *err) {
    bool is_answered = find(session, query, request, answer, err);
    warn_of_traces(answer, is_answered ? NULL : err);
    return is_answered;
}
