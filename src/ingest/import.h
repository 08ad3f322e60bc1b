// Tells what kind of recording a file is, by its content, and converts the others to traces.
#pragma once

#include "base/bytes.h"
#include "ingest/names/resolver.h"

#define INPUT_STANDARD_NAME "standard input"

enum input_kind {
    INPUT_UNKNOWN,
    INPUT_TRACE,
    INPUT_RAW,
    INPUT_PORT,     // A port's packets, perhaps among the lines of a log.
    INPUT_RAM_DUMP, // With a port's buffer in it.
    INPUT_LEGACY_STREAM,
    INPUT_LEGACY_FILE,
};

// A file or a pipe, of which the start has been read.
struct input {
    int fd;
    const char *path; // Borrowed.
    enum input_kind kind;
    bool is_regular;
    uint64_t size_bytes;    // Of a regular file.
    uint64_t buffer_offset; // In a RAM dump.
    bool is_device;
    int stop_fd; // A device is read until this is readable.
    byte_array pending;
    bool has_ended;
    bool had_flaw; // After a conversion: the rest of it could not be read.
};

// About a named pipe that nobody has opened for writing.
enum input_patience { INPUT_NEEDS_WRITER, INPUT_AWAITS_WRITER };

// "-" is standard input. Call input_close() whatever this returns.
bool input_open(struct input *input, const char *path, enum input_patience patience,
                struct error *err);
// The same for a descriptor, which it takes over. -1 is a failure that errno explains.
bool input_adopt(struct input *input, int fd, const char *path, struct error *err);
// A serial port or tcp://HOST:PORT. `stop_fd` is borrowed.
bool input_open_device(struct input *input, const char *name, uint64_t baud, int stop_fd,
                       struct error *err);
// Waits for its first packet.
bool input_await_device(struct input *input, struct error *err);
void input_close(struct input *input);

// Whether its frames are addresses, which get their names as it is converted.
static inline bool input_is_unnamed(const struct input *input) {
    return input->kind == INPUT_RAW || input->kind == INPUT_PORT || input->kind == INPUT_RAM_DUMP;
}

// Whether a program is still recording to it.
bool input_is_being_written(const struct input *input);

// Of any kind but a trace. Writes the whole trace, and closes the file.
bool input_convert(struct input *input, struct output_file *file, struct symbol_places places,
                   struct error *err);
// The same, to a file with no name. Returns its descriptor, or -1.
int input_convert_to_temporary(struct input *input, struct symbol_places places, struct error *err);
