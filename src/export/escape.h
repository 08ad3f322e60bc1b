// Names from a traced program are any bytes. These keep them text in other tools' formats.
// Each result is the whole of `buffer`, with a NUL after it that `count` leaves out.
#pragma once

#include "base/bytes.h"

// Bytes that are not UTF-8 become U+FFFD.
const char *escape_unicode(byte_array *buffer, const char *text);

// For a cell in quotes: the same, and control characters but tabs and line ends become \xNN.
const char *escape_cell(byte_array *buffer, const char *text);

// For formats with no quoting: control characters, bytes that are not UTF-8 and those of
// `reserved` become \xNN.
const char *escape_line(byte_array *buffer, const char *text, const char *reserved);
