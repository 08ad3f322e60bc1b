// Reads a trace's notes, in order.
#pragma once

#include "trace/model/note.h"
#include "trace/read/contents.h"

// The note and its text last for the call. Its ids are in range, and its position in the trace.
typedef bool note_visitor(void *context, const struct note *note, struct error *err);

// One group's notes in the spans from `from` up to, but not including, `to`.
bool notes_each(const struct trace *trace, enum note_group group, size_t from, size_t to,
                note_visitor *visit, void *context, struct error *err);
