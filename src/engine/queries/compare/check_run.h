// Takes each process of a run, or of its baseline, to the gate of `check`, and gathers what they
// lack.
#pragma once

#include "engine/queries/compare/check_answer.h"

bool check_baseline(struct answer *answer, const struct view *first, struct error *err);
bool check_run(struct answer *answer, const struct view *first, struct error *err);
