// The HTTP API, as docs/reference/server.md gives it.
#pragma once

#include "server/http/server.h"

void routes_answer(struct http_server *server, struct http_request *request);
