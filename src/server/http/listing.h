// The list of traces: as JSON, and as a stream of its changes.
#pragma once

#include "server/http/http.h"

void listing_reply_with_json(struct http_server *server, struct request *request);
void listing_reply_with_events(struct http_server *server, struct request *request);
void listing_reply_with_one(struct http_server *server, struct request *request, const char *name);
