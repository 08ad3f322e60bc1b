#include "server/secrets.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "base/os/file_system.h"
#include "base/os/program.h"
#include "base/text/text_file.h"
#include "settings/places.h"

#include <string.h>

static const char DIGITS[] = "0123456789abcdef";

bool secret_make(struct secret *secret, struct error *err) {
    *secret = (struct secret){.text = ""};
    if (!program_random_bytes(secret->text, SECRET_DIGITS))
        return error_from_errno(err, "cannot make a random token");
    for (size_t i = 0; i < SECRET_DIGITS; i++)
        secret->text[i] = DIGITS[secret->text[i] & 15];
    return true;
}

bool secret_load(struct secret *secret, struct error *err) {
    CLEANUP(memory_cleanup) char *directory = places_config_directory(), *saved = NULL;
    CLEANUP(memory_cleanup) char *path = memory_format("%s/token", directory);
    CLEANUP(fd_cleanup)
    int lock = file_make_directory(directory, true) ? file_lock_directory(directory) : -1;
    if (lock < 0) {
        error_from_errno(err, "cannot keep a token in %s", directory);
        return error_add_hint(err, "set XDG_CONFIG_HOME to a directory of yours");
    }
    // One that others could read is no secret any more.
    if (file_is_private(path) && text_file_read(path, &saved, err) && saved &&
        strspn(saved, DIGITS) == SECRET_DIGITS) {
        *secret = (struct secret){.text = ""};
        memcpy(secret->text, saved, SECRET_DIGITS);
        return true;
    }
    return secret_make(secret, err) && file_replace(path, secret->text, err);
}

bool secrets_match(const char *expected, const char *given) {
    size_t length = strlen(expected);
    if (!given || strlen(given) != length)
        return false;
    unsigned difference = 0;
    for (size_t i = 0; i < length; i++)
        difference |= (unsigned char)(expected[i] ^ given[i]);
    return difference == 0;
}
