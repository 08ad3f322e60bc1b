// The one mapping between the members of each kind of note and the columns of the file.
#pragma once

#include "trace/model/note.h"

// The text is the note's own, or a constant.
struct note_cells note_to_cells(const struct note *note);

// Fills in the member of the union that `note->kind` uses. It borrows the text.
void note_from_cells(struct note *note, struct note_cells cells);

// For a note that must outlast the call that gave it. The copy owns its text, if it has one.
struct note note_copy(const struct note *note);
void note_free_copy(struct note *copy);
