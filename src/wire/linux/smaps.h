// Finds which of a process's pages are resident, from the kernel's own figures.
#pragma once

#include "wire/rss_reader.h"

enum { SMAPS_READ_BYTES = 1 << 16 };

struct smaps_files {
    int smaps_fd, pagemap_fd; // Borrowed.
    char text[SMAPS_READ_BYTES];
    uint64_t entries[SMAPS_READ_BYTES / sizeof(uint64_t)];
};

// The context is a struct smaps_files.
page_survey smaps_survey;
