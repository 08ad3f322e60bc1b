// The routes that a worker answers: the queries, and `resolve`. Each replies unless it fails.
#pragma once

#include "server/http/server.h"

enum outcome queries_answer(struct http_server *server, struct http_request *http,
                            const char *trace_name, const char *query_name, struct error *err);
enum outcome queries_resolve(struct http_server *server, struct http_request *http,
                             const char *trace_name, struct error *err);
