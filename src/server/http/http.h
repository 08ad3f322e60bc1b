// The HTTP server: lets in only requests with the token, from a page of its own or from no page.
#pragma once

#include "server/http/server.h"
#include "server/listener.h"

// Takes over the listener's descriptor.
bool http_start(struct http_server *server, const struct listener *listener, struct error *err);
void http_stop(struct http_server *server);
