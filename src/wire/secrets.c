// Where it is unclear how far a secret goes, too much is masked rather than too little.
#include "wire/secrets.h"

#include <stdbool.h>
#include <string.h>

enum { LONGEST_USER_AND_PASSWORD_BYTES = 1024 };

static const char MASK[] = "***";
static const char BLANKS[] = " \t\r\n";

// A name is that of a secret if it ends with one of the first list, or has one of the second
// anywhere and does not end with one of the third.
static const char *const SECRET_ENDINGS[] = {
    "pass", "pwd", "token", "key", "auth", "authorization", "cookie", "signature", "bearer", NULL};
static const char *const SECRET_WORDS[] = {"password", "passwd",     "passphrase",
                                           "secret",   "credential", NULL};
static const char *const PLACE_ENDINGS[] = {"file", "path", "dir", "stdin", NULL};

struct span {
    const char *start, *end;
};

static bool is_one_of(char letter, const char *letters) {
    return letter && strchr(letters, letter);
}

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

static char lower_case(char letter) {
    if (letter >= 'A' && letter <= 'Z')
        return (char)(letter - 'A' + 'a');
    return letter;
}

static bool is_in_name(char letter) {
    return (lower_case(letter) >= 'a' && lower_case(letter) <= 'z') || is_digit(letter) ||
           letter == '_' || letter == '-' || letter == '.';
}

// In any letter case.
static bool starts_with(struct span text, const char *word) {
    for (; *word; word++, text.start++)
        if (text.start == text.end || lower_case(*text.start) != *word)
            return false;
    return true;
}

static bool ends_with_any(struct span text, const char *const *words) {
    for (; *words; words++) {
        size_t length = strlen(*words);
        if ((size_t)(text.end - text.start) >= length &&
            starts_with((struct span){.start = text.end - length, .end = text.end}, *words))
            return true;
    }
    return false;
}

static bool has_any(struct span text, const char *const *words) {
    for (; text.start < text.end; text.start++)
        for (const char *const *word = words; *word; word++)
            if (starts_with(text, *word))
                return true;
    return false;
}

// Each of these returns `end` if it gets that far.
static const char *find_any(const char *at, const char *end, const char *letters) {
    while (at < end && !is_one_of(*at, letters))
        at++;
    return at;
}

static const char *skip_any(const char *at, const char *end, const char *letters) {
    while (at < end && is_one_of(*at, letters))
        at++;
    return at;
}

static const char *skip_name(const char *at, const char *end) {
    while (at < end && is_in_name(*at))
        at++;
    return at;
}

static bool is_name_of_secret(struct span name) {
    if (starts_with(name, "--no-"))
        return false;
    while (name.end > name.start && (is_digit(name.end[-1]) || is_one_of(name.end[-1], "_-")))
        name.end--;
    return ends_with_any(name, SECRET_ENDINGS) ||
           (has_any(name, SECRET_WORDS) && !ends_with_any(name, PLACE_ENDINGS));
}

// The end of a shell's word, which may have quotes and backslashes in it.
static const char *skip_word(const char *at, const char *end, const char *stops) {
    for (char quote = '\0'; at < end && (quote || !is_one_of(*at, stops)); at++) {
        if (*at == '\\' && at + 1 < end)
            at++;
        else if (*at == quote)
            quote = '\0';
        else if (!quote && is_one_of(*at, "'\""))
            quote = *at;
    }
    return at;
}

// What follows a name within a longer text: a script's NAME=VALUE or --NAME VALUE, a URL's
// parameter, a header or a member of a JSON object. It is empty if nothing does.
static struct span value_after(struct span name, const char *end) {
    struct span none = {.start = name.end, .end = name.end};
    const char *sign = skip_any(skip_any(name.end, end, "\\'\""), end, " ");
    if (sign == end || starts_with((struct span){.start = sign, .end = end}, "::"))
        return none;
    bool is_option = *name.start == '-' && *name.end == ' ';
    if (!is_one_of(*sign, "=:") && !is_option)
        return none;
    const char *value = skip_any(is_one_of(*sign, "=:") ? sign + 1 : name.end, end, " ");
    if (*sign == ':' && sign == name.end) // A header's value has spaces in it.
        return (struct span){.start = value, .end = find_any(value, end, "\r\n")};
    return (struct span){.start = value,
                         .end = skip_word(value, end, *sign == ':' ? " ,}\r\n" : " \t\r\n;&")};
}

// The password in what follows a URL's "://". It is empty if there is none.
static struct span password_of_url(const char *user, const char *end, bool is_web) {
    struct span none = {.start = user, .end = user};
    if (end - user > LONGEST_USER_AND_PASSWORD_BYTES)
        end = user + LONGEST_USER_AND_PASSWORD_BYTES;
    const char *url_end = find_any(user, end, BLANKS), *path = find_any(user, url_end, "/");
    const char *colon = find_any(user, path, ":"), *host = path;
    while (host > user && host[-1] != '@')
        host--;
    if (colon < host)
        return (struct span){.start = colon + 1, .end = host - 1};
    if (host > user) // On the web, a user with no password is a token.
        return is_web ? (struct span){.start = user, .end = host - 1} : none;
    if (colon == path || *user == '[')
        return none;
    const char *after_port = skip_any(colon + 1, path, "0123456789");
    if (after_port > colon + 1 && (after_port == path || !is_in_name(*after_port)))
        return none;
    // That was no port. A password may have a slash in it, or the text may have been cut.
    const char *sign = find_any(path, url_end, "@");
    return sign < url_end || path == end ? (struct span){.start = colon + 1, .end = sign} : none;
}

// The first one. It is empty, and at the end, if there is none.
static struct span find_secret(struct span text) {
    static const char *const WEB_SCHEMES[] = {"http", "https", NULL};
    for (const char *at = text.start; at < text.end;) {
        struct span name = {.start = at, .end = skip_name(at, text.end)}, secret = {0};
        if (starts_with((struct span){.start = name.end, .end = text.end}, "://"))
            secret = password_of_url(name.end + strlen("://"), text.end,
                                     ends_with_any(name, WEB_SCHEMES));
        else if (is_name_of_secret(name))
            secret = value_after(name, text.end);
        if (secret.start != secret.end)
            return secret;
        at = name.end > at ? name.end : at + 1;
    }
    return (struct span){.start = text.end, .end = text.end};
}

struct copy {
    char *out;
    size_t size_bytes, capacity;
};

static void put(struct copy *copy, const char *start, const char *end) {
    for (; start < end && copy->size_bytes < copy->capacity; start++)
        copy->out[copy->size_bytes++] = *start;
}

// Up to the secret, and then the mask in its place.
static void put_masked(struct copy *copy, const char *start, struct span secret) {
    put(copy, start, secret.start);
    if (secret.start != secret.end)
        put(copy, MASK, MASK + strlen(MASK));
}

// Returns whether it is an option whose value, the next argument, is a secret.
static bool put_argument(struct copy *copy, struct span argument) {
    struct span name = {.start = argument.start, .end = skip_name(argument.start, argument.end)};
    bool is_secret = is_name_of_secret(name);
    if (is_secret && name.end < argument.end && *name.end == '=') {
        put_masked(copy, argument.start, (struct span){.start = name.end + 1, .end = argument.end});
        return false;
    }
    for (struct span rest = argument; rest.start < rest.end;) {
        struct span secret = find_secret(rest);
        put_masked(copy, rest.start, secret);
        rest.start = secret.end;
    }
    return is_secret && name.end == argument.end && *name.start == '-';
}

size_t secrets_mask_arguments(const char *arguments, size_t size_bytes, char *out,
                              size_t capacity) {
    struct copy copy = {.capacity = capacity};
    copy.out = out;
    bool follows_secret_option = false;
    for (size_t at = 0; at < size_bytes;) {
        size_t length = strnlen(arguments + at, size_bytes - at);
        struct span argument = {.start = arguments + at, .end = arguments + at + length};
        if (follows_secret_option && !starts_with(argument, "--")) {
            put_masked(&copy, argument.start, argument);
            follows_secret_option = false;
        } else {
            follows_secret_option = put_argument(&copy, argument);
        }
        at += length + 1;
        if (at <= size_bytes)
            put(&copy, argument.end, argument.end + 1);
    }
    return copy.size_bytes;
}

void secrets_mask_urls(char *text, size_t length) {
    const char *end = text + length;
    for (const char *at = text; (at = memchr(at, ':', (size_t)(end - at)));) {
        if (!starts_with((struct span){.start = at, .end = end}, "://")) {
            at++;
            continue;
        }
        struct span url = {.start = at, .end = find_any(at, end, BLANKS)};
        while (url.start > text && is_in_name(url.start[-1]))
            url.start--;
        while (url.start < url.end) {
            struct span secret = find_secret(url);
            memset(text + (secret.start - text), '*', (size_t)(secret.end - secret.start));
            url.start = secret.end;
        }
        at = url.end;
    }
}
