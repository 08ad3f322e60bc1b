// The functions on memory and text that the runtime uses, and that the compiler may call by itself.
// Its copies are short, or else are made on the sender's thread, so words are wide enough.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.

typedef uint64_t __attribute__((may_alias, aligned(1))) any_word;

static void copy_upwards(unsigned char *to, const unsigned char *from, size_t size) {
    size_t done = 0;
    for (; size - done >= sizeof(any_word); done += sizeof(any_word))
        *(any_word *)(to + done) = *(const any_word *)(from + done);
    for (; done < size; done++)
        to[done] = from[done];
}

void *memcpy(void *restrict to, const void *restrict from, size_t size) {
    copy_upwards(to, from, size);
    return to;
}

void *memmove(void *to, const void *from, size_t size) {
    unsigned char *target = to;
    const unsigned char *source = from;
    if ((uintptr_t)to - (uintptr_t)from >= size) {
        copy_upwards(target, source, size);
        return to;
    }
    for (; size >= sizeof(any_word); size -= sizeof(any_word))
        ((any_word *)(target + size))[-1] = ((const any_word *)(source + size))[-1];
    while (size--)
        target[size] = source[size];
    return to;
}

void *memset(void *memory, int value, size_t size) {
    unsigned char *bytes = memory;
    uint64_t word = (unsigned char)value * UINT64_C(0x0101010101010101);
    size_t done = 0;
    for (; size - done >= sizeof word; done += sizeof word)
        *(any_word *)(bytes + done) = word;
    for (; done < size; done++)
        bytes[done] = (unsigned char)value;
    return memory;
}

int memcmp(const void *left, const void *right, size_t size) {
    const unsigned char *a = left, *b = right;
    for (size_t i = 0; i < size; i++)
        if (a[i] != b[i])
            return a[i] - b[i];
    return 0;
}

// clang calls this where only equality matters.
int bcmp(const void *left, const void *right, size_t size) {
    return memcmp(left, right, size);
}

// The names are in brackets because newer headers also define them as macros.
void *(memchr)(const void *memory, int value, size_t size) {
    const unsigned char *bytes = memory;
    for (size_t i = 0; i < size; i++)
        if (bytes[i] == (unsigned char)value)
            return (void *)(bytes + i);
    return NULL;
}

size_t strnlen(const char *text, size_t limit) {
    size_t length = 0;
    while (length < limit && text[length])
        length++;
    return length;
}

size_t strlen(const char *text) {
    return strnlen(text, SIZE_MAX);
}

int strncmp(const char *left, const char *right, size_t limit) {
    for (size_t i = 0; i < limit && (left[i] || right[i]); i++)
        if (left[i] != right[i])
            return (unsigned char)left[i] - (unsigned char)right[i];
    return 0;
}

int strcmp(const char *left, const char *right) {
    return strncmp(left, right, SIZE_MAX);
}

char *(strchr)(const char *text, int letter) {
    for (; *text != (char)letter; text++)
        if (!*text)
            return NULL;
    return (char *)text;
}

char *(strrchr)(const char *text, int letter) {
    for (size_t place = strlen(text) + 1; place--;)
        if (text[place] == (char)letter)
            return (char *)text + place;
    return NULL;
}

char *(strstr)(const char *text, const char *part) {
    for (size_t length = strlen(part); strncmp(text, part, length) != 0; text++)
        if (!*text)
            return NULL;
    return (char *)text;
}

size_t strspn(const char *text, const char *letters) {
    size_t length = 0;
    while (text[length] && strchr(letters, text[length]))
        length++;
    return length;
}

size_t strcspn(const char *text, const char *letters) {
    size_t length = 0;
    while (!strchr(letters, text[length]))
        length++;
    return length;
}

char *stpcpy(char *restrict to, const char *restrict from) {
    size_t length = strlen(from);
    memcpy(to, from, length + 1);
    return to + length;
}

char *strcpy(char *restrict to, const char *restrict from) {
    stpcpy(to, from);
    return to;
}

size_t wcslen(const wchar_t *text) {
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

// 16 for anything that is not a digit.
static int digit_value(char letter) {
    static const char digits[] = "0123456789abcdef";
    return (int)strcspn(digits, (const char[]){letter, '\0'});
}

// For the numbers in /proc: base 10 or lower-case 16, with no sign, no prefix and no overflow.
unsigned long long strtoull(const char *restrict text, char **restrict end, int base) {
    unsigned long long value = 0;
    for (text += strspn(text, " \t"); digit_value(*text) < base; text++)
        value = value * (unsigned)base + (unsigned)digit_value(*text);
    if (end)
        *end = (char *)text;
    return value;
}

long strtol(const char *restrict text, char **restrict end, int base) {
    return (long)strtoull(text, end, base);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
