// Which of a trace's lacks make the verdict on a rule doubtful.
#pragma once

#include "analysis/compare/rule.h"
#include "analysis/lacks/lacks.h"

// What a verdict on the rule rests on: bits of enum aspect.
unsigned rule_aspects(const struct rule *rule);

// `heaps` are those that the rule's filters choose, by id, or NULL for all.
bool lack_bears_on_rule(const struct lack *lack, const struct rule *rule, const struct trace *trace,
                        const bool *heaps);
