#include "analysis/objects/micropython/locate.h"

#include "analysis/objects/micropython/words.h"

#include <string.h>

enum { LONGEST_STAMP = 200, SNIFFED_BYTES = 1024 };

static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
// Every entry has this member, and little else that a log holds does.
static const char ENTRY_MARK[] = "\"alloc\"";

static bool has_text(const char *start, const char *end, const char *text) {
    return start < end && memmem(start, (size_t)(end - start), text, strlen(text));
}

static const char *line_end(const char *at, const char *end) {
    const char *found = memchr(at, '\n', (size_t)(end - at));
    return found ? found : end;
}

struct scanner dump_scanner_at(struct dump_place place) {
    return (struct scanner){
        .at = place.stamp.start + place.stamp.length, .end = place.end, .stamp = place.stamp};
}

static bool skip_header(struct scanner *scanner) {
    struct span number;
    while (scanner_number(scanner, &number))
        scanner_take(scanner, ',');
    return scanner_take(scanner, ']') && scanner_take(scanner, ',');
}

// Logs hold other JSON too, so a dump has to get to a label or an entry soon.
static bool starts_dump(struct dump_place place) {
    CLEANUP(scanner_free) struct scanner scanner = dump_scanner_at(place);
    scanner.end = scanner.at + min_u64(SNIFFED_BYTES, (size_t)(place.end - scanner.at));
    scanner.at++;
    if (scanner_take(&scanner, '[') && !skip_header(&scanner))
        return false;
    for (struct span text; scanner_string(&scanner, &text); scanner_take(&scanner, ','))
        if (dump_is_label(text.start, text.length))
            return true;
    if (!scanner_take(&scanner, '{'))
        return false;
    const char *brace = memchr(scanner.at, '}', (size_t)(scanner.end - scanner.at));
    const char *end = brace ? brace : scanner.end;
    return has_text(scanner.at, end, ENTRY_MARK) && has_text(scanner.at, end, "\"ptr\"");
}

// Values in lists start lines too, and are no entries.
static bool starts_entry(const char *at, const char *end) {
    static const char start[] = "{\"type\": \"";
    if (strncmp(at, start, strlen(start)) != 0)
        return false;
    at += strlen(start);
    return strncmp(at, "qstr\"", 5) != 0 && strncmp(at, "smallint\"", 9) != 0 &&
           strncmp(at, "romdata\"", 8) != 0 && has_text(at, end, "\", \"alloc\": ");
}

dump_places dump_locate(struct span text) {
    const char *line = text.start, *end = text.start + text.length;
    dump_places places = {0};
    for (const char *stop; line < end; line = stop + 1) {
        while (*line == *BYTE_ORDER_MARK && strncmp(line, BYTE_ORDER_MARK, 3) == 0)
            line += 3;
        stop = line_end(line, end);
        for (const char *at = line; at < stop && at - line < LONGEST_STAMP && *at != '"'; at++) {
            if (*at != '[' && (*at != '{' || places.count))
                continue;
            struct dump_place place = {.stamp = {.start = line, .length = (size_t)(at - line)},
                                       .end = end,
                                       .is_headless = *at == '{'};
            if (place.is_headless ? !starts_entry(at, stop) : !starts_dump(place))
                continue;
            if (places.count)
                array_last(&places)->end = line;
            array_push(&places, place);
            break;
        }
    }
    return places;
}

bool dump_goes_on(const struct scanner *scanner) {
    const char *end = scanner->end;
    if (has_text(line_end(scanner->at, end), end, ENTRY_MARK))
        return true;
    struct scanner rest = {.at = scanner->at, .end = end, .stamp = scanner->stamp};
    for (const char *word; (word = memmem(rest.at, (size_t)(end - rest.at), "null", 4));) {
        rest.at = word + 4;
        if (scanner_take(&rest, ']') && scanner_peek(&rest) != '}')
            return true;
    }
    return false;
}
