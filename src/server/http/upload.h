// A file that a request's body adds to the library. It stays hidden until it is whole.
#pragma once

#include "server/http/server.h"

// Sets the request's upload, or answers it with a refusal. `expected_bytes` is 0 if unknown.
void upload_begin(struct http_server *server, struct http_request *request, const char *name,
                  uint64_t expected_bytes);
void upload_add(struct upload *upload, const char *bytes, size_t count);
// Answers the request.
void upload_end(struct http_server *server, struct http_request *request);
// Removes what was not added. Takes NULL too.
void upload_destroy(struct upload *upload);
