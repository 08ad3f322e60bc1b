// What an answer lacks, in the shape of docs/limits.md.
#pragma once

#include "analysis/lacks/lacks.h"
#include "base/text/json_writer.h"

void json_lacks(struct json_writer *json, const char *key, const lack_list *lacks);
