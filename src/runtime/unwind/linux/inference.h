// Makes rules for code that has no unwind information: musl, Go, assembly, a JIT compiler's.
#pragma once

#include "runtime/linux/modules/segments.h"
#include "runtime/unwind/unwind_rules.h"

// `module` has no segments for generated code. RULE_NEEDS_STATE is for a signal frame.
struct rule inference_make_rule(struct segments module, uintptr_t return_addr);
// For the instruction that a signal has interrupted. Only if RULES_ARE_INFERRED.
struct rule inference_make_interrupted_rule(struct segments module, uintptr_t pc);
