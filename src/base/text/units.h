// Sizes, durations, counts, addresses and dates, as people type and read them.
#pragma once

#include "base/common.h"

// These ignore letter case and surrounding spaces, and return false for anything else.

// 4096, 0x1000, 64k, 1.5 MiB. K, KB and KiB all mean 1024.
bool parse_size(const char *text, uint64_t *bytes);
// 1.5, 1,5, 250ms, 2m30s. A bare number is seconds.
bool parse_duration(const char *text, uint64_t *duration_ns);
// 1000000, 1_000_000, 1,000,000.
bool parse_count(const char *text, uint64_t *count);
// Hex, with or without 0x.
bool parse_address(const char *text, uint64_t *address);
// ISO 8601 with a date and a time; local time unless it names an offset.
bool parse_date(const char *text, uint64_t *unix_ns);

// Returned by value, so that several fit in one printf().
struct short_text {
    char text[48];
};

struct short_text format_size(uint64_t bytes);
struct short_text format_count(uint64_t count);
struct short_text format_duration(uint64_t duration_ns);
// Seconds, with every digit that matters, so that it can be typed back in.
struct short_text format_seconds(uint64_t time_ns);
struct short_text format_date(uint64_t unix_ns);
// A wrapped difference, with its sign.
struct short_text format_signed(uint64_t difference, struct short_text (*format)(uint64_t));
