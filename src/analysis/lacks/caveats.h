// What a trace lacks, in words, so that no answer from it misleads.
#pragma once

#include "trace/read/trace.h"

void caveats_each(const struct trace *trace,
                  void (*tell)(void *context, const struct error *caveat), void *context);
