// What a pump sees of the recorded process beside its rings: its pages, its threads, and requests
// from outside.
#pragma once

#include "runtime/send/platform.h"
#include "wire/control.h"

// For a pump in the program's own process.
void surroundings_set_inside(struct surroundings *surroundings);
void surroundings_open(struct surroundings *surroundings);
void surroundings_close(struct surroundings *surroundings);

// The context is a struct surroundings.
page_survey surroundings_survey;
void surroundings_serve(struct surroundings *surroundings, const struct control_handlers *handlers);
// Whether the calling thread is all that keeps the program's process from ending.
bool surroundings_are_deserted(struct surroundings *surroundings);
