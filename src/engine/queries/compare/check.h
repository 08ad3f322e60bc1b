// `check`: judges a run by the rules of its flags and budgets.
#pragma once

#include "engine/queries/compare/check_answer.h"

extern const struct query CHECK_QUERY;
