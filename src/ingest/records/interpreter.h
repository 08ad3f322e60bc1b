// Gives meaning to the runtime's records, which come to it in their true order: follows each
// ring's thread, stack and scopes, and passes the calls on. It trusts no record.
#pragma once

#include "ingest/records/interpreter_state.h"

// The builder must start before any record is taken.  `pid` is the traced process, or 0 if that is
// not running here.
void interpreter_init(struct interpreter *interpreter, struct builder *builder,
                      struct resolver *resolver, pid_t pid);
void interpreter_free(struct interpreter *interpreter);

// A record_sink, for the records of rings and for those that their reader adds.
bool interpreter_take(void *interpreter, uint32_t ring, uint64_t header, const uint64_t *fields,
                      uint64_t time_ns);

// Brings the builder up to date. Ends the open gap if that has been quiet, or if `closes_gap`.
void interpreter_settle(struct interpreter *interpreter, uint64_t now_ns, bool closes_gap);
// Takes no more records after this. Stores `ending`, and leaves the builder to be finished.
void interpreter_finish(struct interpreter *interpreter);
