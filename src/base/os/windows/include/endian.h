// Windows is always little-endian.
#pragma once

#include <stdint.h>

#define htole16(number) ((uint16_t)(number))
#define htole32(number) ((uint32_t)(number))
#define htole64(number) ((uint64_t)(number))
#define le16toh(number) ((uint16_t)(number))
#define le32toh(number) ((uint32_t)(number))
#define le64toh(number) ((uint64_t)(number))
#define be16toh(number) __builtin_bswap16(number)
#define be32toh(number) __builtin_bswap32(number)
#define be64toh(number) __builtin_bswap64(number)
