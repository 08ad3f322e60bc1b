#include "ingest/records/run_properties.h"

#include "base/bytes.h"
#include "wire/secrets.h"
#include "wire/system.h"

#include <limits.h>
#include <string.h>

static const char PLAIN_CHARACTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";

// Quoted so that a shell would run the same command.
static void append_argument(byte_array *command, const char *argument) {
    if (*argument && argument[strspn(argument, PLAIN_CHARACTERS)] == '\0') {
        bytes_append(command, argument, strlen(argument));
        return;
    }
    array_push(command, '\'');
    for (; *argument; argument++)
        if (*argument == '\'')
            bytes_append(command, "'\\''", 4);
        else
            bytes_append(command, argument, 1);
    array_push(command, '\'');
}

void run_properties_set_command(struct catalog *catalog, const char *const *arguments) {
    CLEANUP(array_cleanup) byte_array given = {0};
    for (; *arguments; arguments++)
        bytes_append(&given, *arguments, strlen(*arguments) + 1);
    size_t capacity = SECRETS_MOST_GROWTH * given.count + 1;
    CLEANUP(memory_cleanup) char *masked = memory_zeroed(capacity, 1);
    size_t size_bytes =
        secrets_mask_arguments((const char *)given.items, given.count, masked, capacity);

    CLEANUP(array_cleanup) byte_array command = {0};
    for (size_t at = 0; at < size_bytes;) {
        append_argument(&command, masked + at);
        at += strlen(masked + at) + 1;
        array_push(&command, at < size_bytes ? ' ' : '\0');
    }
    catalog_set_property(catalog, PROPERTY_COMMAND, 0, (const char *)command.items);
}

void run_properties_set(struct catalog *catalog, const char *const *arguments, pid_t pid,
                        uint64_t started_unix_ns) {
    run_properties_set_command(catalog, arguments);
    char host[HOST_NAME_MAX + 1] = "";
    system_host_name(host, sizeof host);
    catalog_set_property(catalog, PROPERTY_STARTED, started_unix_ns, NULL);
    catalog_set_property(catalog, PROPERTY_PID, (uint64_t)pid, NULL);
    catalog_set_property(catalog, PROPERTY_HOST, 0, host);
    catalog_set_property(catalog, PROPERTY_PLATFORM, 0, system_platform());
    catalog_set_property(catalog, PROPERTY_POINTER_BYTES, sizeof(void *), NULL);
    catalog_set_property(catalog, PROPERTY_RECORDER, 0, "memtrace " MEMTRACE_VERSION);
}
