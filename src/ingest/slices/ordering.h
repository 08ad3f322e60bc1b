// The part of a paired slice's work that must run in order, since it needs all that came before:
// the live table, the catalog, and each ring's thread, scope and stack.
//
// It first checks that the slice is as plain as its pairing took it to be. Then
// it leaves the interpreter and the builder just as if they had taken every record.
#pragma once

#include "ingest/records/interpreter.h"
#include "ingest/slices/pairing.h"

// Whether the run is of a sort whose slices can be plain.
bool ordering_takes_pairs(const struct interpreter *interpreter);

// Makes the slice a span of its own, or returns false if it is not plain.
bool ordering_take(struct interpreter *interpreter, struct pairing *pairing);
