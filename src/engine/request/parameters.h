// Fills a request from parameters with names, as a URL has them.
#pragma once

#include "engine/request/request.h"

struct parameter {
    const char *name, *value;
};

typedef ARRAY(struct parameter) parameter_array;

// Adds to the request, which has its syntax and its first operand, and then borrows the parameters'
// values. Options that name a file are refused, since the asker may be anyone with the token.
bool parameters_fill_request(struct request *request, const parameter_array *parameters,
                             struct error *err);
