// Says in whole sentences what a finding's kind and stacks alone do not. The text, the JSON and the
// pages all show these, so that each inference is worded once, and marked "likely".
#pragma once

#include "analysis/findings/finding.h"
#include "analysis/tree/namer.h"
#include "trace/read/trace.h"

typedef ARRAY(char *) sentence_list;

// For most kinds there are none.
sentence_list finding_sentences(const struct finding *finding, const struct trace *trace,
                                struct namer *namer);
void sentences_free(sentence_list *sentences);
