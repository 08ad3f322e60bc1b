// To UTF-8, from UTF-8, UTF-16LE, UTF-16BE, UTF-32LE or UTF-32BE. Debian has no iconv for Windows.
#pragma once

#include <stddef.h>

typedef const struct unicode_form *iconv_t;

iconv_t iconv_open(const char *to, const char *from);
size_t iconv(iconv_t form, char **in, size_t *in_left, char **out, size_t *out_left);
int iconv_close(iconv_t form);
