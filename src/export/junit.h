// The result of `check` as JUnit XML: a suite for the trace, and a case for each rule.
#pragma once

#include "analysis/compare/gate.h"

#include <stdio.h>

void junit_write(FILE *out, const char *path, const struct gate *gate, const lack_list *lacks);

// For a check that could not run, so that no earlier result is taken for this one's.
void junit_write_error(FILE *out, const char *trace_path, const struct error *failure);
