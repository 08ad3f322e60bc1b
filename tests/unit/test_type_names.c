// One type has one name, whichever compiler or demangler spelled it.
#include "base/memory.h"
#include "base/text/type_names.h"
#include "support/testing.h"

static void gives(char *found, const char *expected) {
    CLEANUP(memory_cleanup) char *owned = found;
    assert_string_equal(owned, expected);
}

static void compilers_and_the_demangler_agree_on_a_name(void **state) {
    (void)state;
    static const char *const spellings[] = {
        // GCC's DWARF, the demangler, and clang's DWARF for libc++.
        "std::pair<const long unsigned int, std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> > >",
        "std::pair<unsigned long const, std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> > >",
        "std::__1::pair<const unsigned long, std::__1::basic_string<char, std::__1::char_traits<char>, std::__1::allocator<char> > >",
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        gives(type_name_simplify(spellings[i], TYPES_OF_C),
              "std::pair<unsigned long, std::string>");
    gives(type_name_simplify("std::array<short int, 4ul>", TYPES_OF_C), "std::array<short, 4>");
    gives(type_name_simplify("F<long double, unsigned, unsigned char *>", TYPES_OF_C),
          "F<long double, unsigned int, unsigned char*>");
}

static void what_the_programmer_chose_stays(void **state) {
    (void)state;
    static const char *const names[] = {"std::set<int, std::greater<int>>", "core::Widget",
                                        "constant::longest", "std::allocator<int>",
                                        "std::vector<int, Pool<int>>"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        gives(type_name_simplify(names[i], TYPES_OF_C), names[i]);
}

static void only_the_library_of_rust_loses_its_paths(void **state) {
    (void)state;
    gives(type_name_simplify(
              "alloc::vec::Vec<core::option::Option<app::core::Item>, alloc::alloc::Global>",
              TYPES_OF_RUST),
          "Vec<Option<app::core::Item>>");
}

static void a_block_is_called_after_what_it_holds(void **state) {
    (void)state;
    gives(type_name_of_block("std::_Sp_counted_ptr_inplace<std::map<int, A>>", false),
          "std::map<int, A>");
    gives(type_name_of_block("RcInner<Box<dyn Fn()->u8>>", false), "Box<dyn Fn()->u8>");
    gives(type_name_of_block("vec3[4]", true), "vec3[][4]");
    gives(type_name_of_block("vec3", true), "vec3[]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compilers_and_the_demangler_agree_on_a_name),
        cmocka_unit_test(what_the_programmer_chose_stays),
        cmocka_unit_test(only_the_library_of_rust_loses_its_paths),
        cmocka_unit_test(a_block_is_called_after_what_it_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
