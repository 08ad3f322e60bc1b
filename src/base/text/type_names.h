// The names of C, C++ and Rust types. Each compiler and demangler spells them in its own way, and
// with much that the programmer never wrote. The caller frees what these return.
#pragma once

#include "base/common.h"

enum type_language { TYPES_OF_C, TYPES_OF_RUST }; // The first is also C++.

// One spelling for all of them, without `const`, inline namespaces and default arguments:
// `std::map<unsigned long, std::string>`, `Vec<Option<app::Item>>`.
char *type_name_simplify(const char *name, enum type_language language);

// Of a function.
bool name_is_operator_new(const char *name);

// The rest take a simplified name.

// Of a template, or NULL.
char *type_name_first_argument(const char *name);
// Whether a container or a smart pointer allocates it one at a time, as it does a map's node.
bool type_name_is_node(const char *name);
// Whether the name starts with that of `std::allocator<T>`, or of its base.
bool type_name_is_plain_allocator(const char *name);
// What a block of it is called. One from `std::make_shared<T>` or `Rc::<T>::new` is a T.
char *type_name_of_block(const char *name, bool is_array);
