// What records and traces both say about a process. Their files store these numbers, so values
// are only added.
#pragma once

// Which of a heap's functions made or freed a block.
enum call_form {
    FORM_PLAIN,          // malloc, realloc, free, and any call of which no more is known.
    FORM_ZEROED,         // calloc
    FORM_OPERATOR,       // new or delete
    FORM_ARRAY_OPERATOR, // new[] or delete[]
    FORM_COUNT,
};

enum mapping {
    MAPPING_ANONYMOUS,
    MAPPING_FILE,
    MAPPING_BREAK,
    MAPPING_ALLOCATOR, // Made by the library that serves malloc.
    MAPPING_COUNT,
};

// What the kernel's list of mappings tells about resident pages.
enum residence {
    NOT_RESIDENT,
    RESIDENT_IN_ANONYMOUS,
    RESIDENT_IN_FILE,
    RESIDENT_IN_STATIC_DATA,
    RESIDENT_IN_STACK,
    RESIDENT_IN_BREAK,
    RESIDENT_IN_ARENA, // One of glibc's heaps for threads.
    RESIDENT_IN_TRACER,
    RESIDENCE_COUNT,
};

enum ending {
    ENDING_UNKNOWN, // There is none yet, or the file stops short.
    ENDING_EXIT,
    ENDING_ABRUPT_EXIT, // Without running destructors, as by _exit().
    ENDING_SIGNAL,
    ENDING_EXEC,
    ENDING_STOPPED,   // The recording could not go on.
    ENDING_TRIMMED,   // The run went on, and the rest was cut off on purpose.
    ENDING_SHUTDOWN,  // The recording was ended on purpose, and the program went on.
    ENDING_EXCEPTION, // Of Windows, which nothing handled.
    ENDING_COUNT,
};
