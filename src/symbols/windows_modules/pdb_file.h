// Tells which build a PDB belongs to. Its names are read by llvm-symbolizer.
#pragma once

#include "symbols/windows_modules/pe_file.h"

// False if it is no PDB, or a damaged one.
bool pdb_file_read_id(int fd, char id[PDB_ID_DIGITS + 1]);
