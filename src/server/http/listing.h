// The list of traces: as JSON, and as a stream of its changes.
#pragma once

#include "server/http/server.h"

void listing_reply_with_json(struct http_server *server, struct http_request *request);
void listing_reply_with_events(struct http_server *server, struct http_request *request);
void listing_reply_with_one(struct http_server *server, struct http_request *request,
                            const char *name);
