// The code that a program names itself, since no module's file has it: its interpreter's functions,
// and what it generates as it runs. A zeroed one is empty.
#pragma once

#include "base/containers/range_map.h"
#include "trace/write/builder.h"

struct named_function {
    struct text_id language, name, file;
};

struct named_code {
    ARRAY(struct named_function) functions;
    struct map function_places; // By a hash of one: 1 + its index, as in the next two.
    struct map scripted;        // By the number that the program gave it.
    struct range_map generated;
    struct range_map
        awaiting; // The calls that have a frame but no name yet, tagged with that frame.
};

void named_code_free(struct named_code *code);

// False if the number already stood for that function.
bool named_code_add_scripted(struct named_code *code, uint32_t number,
                             struct named_function function);
void named_code_add_generated(struct named_code *code, uint64_t address, uint64_t size,
                              struct named_function function);
void named_code_remove_generated(struct named_code *code, uint64_t address, uint64_t size);

// For a word of a record's stack. 0 if it is in no code that has been named.
struct frame_id named_code_frame(const struct named_code *code, struct catalog *catalog,
                                 uint64_t word);

// The frame for a return address in generated code whose name may still come...
struct frame_id named_code_await_name(struct named_code *code, struct catalog *catalog,
                                      const char *language, uint64_t return_addr);
// ...and which takes the first that does.
void named_code_name_awaiting(struct named_code *code, struct builder *builder, uint64_t address,
                              uint64_t size, struct named_function function);
