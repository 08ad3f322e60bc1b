// Single blocks and calls as text, with their stacks.
#pragma once

#include "analysis/findings/finding.h"
#include "analysis/select/block_list.h"
#include "engine/view.h"

// How many a list shows without --top.
enum { TEXT_BLOCKS = 10 };

// "WHAT at TIME by THREAD", and then the stack.
void text_print_event(const struct view *view, const char *what, uint64_t time_ns,
                      struct thread_id thread, struct stack_id stack);
// " in HEAP".
void text_print_heap(const struct catalog *catalog, struct heap_id heap);
void text_print_block(const struct view *view, const char *prefix, const struct block_life *life);
// The finding's sentences, if it has any, each on a line.
void text_print_explanation(const struct view *view, const struct finding *finding);
void text_print_left_out(uint64_t total, uint64_t shown);
