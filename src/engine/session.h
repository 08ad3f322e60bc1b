// The engine's way in. The command line, the exports and the server's workers all ask here:
//
//     CLEANUP(session_free) struct session session = session_start(opener, SESSION_ONE_REQUEST);
//     CLEANUP(answer_free) struct answer answer = {0};
//     if (session_ask(&session, &HEAP_QUERY, &request, &answer, err))
//         answer_write_json(&answer, stdout, err);
//
// The engine never prints or exits, and reaches files only through the opener and base/os. A
// session serves one thread at a time, and takes it that its files do not change.
#pragma once

#include "engine/answer.h"

enum session_use { SESSION_ONE_REQUEST, SESSION_MANY_REQUESTS };

struct session {
    struct trace_cache cache;
};

struct session session_start(struct opener opener, enum session_use use);
void session_free(struct session *session);

// The request has the query's syntax. Call answer_free() whatever this returns, and show the
// answer's warnings either way.
bool session_ask(struct session *session, const struct query *query, const struct request *request,
                 struct answer *answer, struct error *err);
