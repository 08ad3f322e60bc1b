#include "engine/session.h"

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

static void warn_of_filters(struct answer *answer) {
    bool has_several = answer->views.count > 1 || answer->request->is_one_of_several;
    array_each (each, &answer->views) {
        const struct view *view = *each;
        if (!view->filters.has_warning)
            continue;
        array_push(&answer->warnings, view->filters.warning);
        if (has_several)
            error_add_context(array_last(&answer->warnings), "%s", view->trace->path);
    }
}

bool session_ask(struct session *session, const struct query *query, const struct request *request,
                 struct answer *answer, struct error *err) {
    bool is_answered = find(session, query, request, answer, err);
    warn_of_filters(answer);
    return is_answered;
}
