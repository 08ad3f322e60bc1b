// Any bytes, as a Windows module and as a PDB.
#include "support.h"

#include "symbols/windows_modules/pdb_file.h"

#include <string.h>

static struct memory_file input;

int LLVMFuzzerInitialize(int *count, char ***words) {
    (void)count, (void)words;
    fuzz_set_up();
    input = memory_file_create();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char id[PDB_ID_DIGITS + 1];
    CLEANUP(pe_file_free) struct pe_file file = {0};
    memory_file_set(&input, data, size);
    REQUIRE(!pdb_file_read_id(input.fd, id) || strlen(id) == PDB_ID_DIGITS);
    if (!pe_file_read(&file, input.fd))
        return 0;
    REQUIRE(pe_build_ids_match(file.build_id, file.build_id));
    array_each (function, &file.exports)
        REQUIRE(function->start >= function->end ||
                pe_file_export_at(&file, function->end) != function->name);
    return 0;
}
