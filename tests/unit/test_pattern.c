// Patterns, against names as the C++ and Rust demanglers print them.
#include "analysis/names/bare_name.h"
#include "analysis/names/pattern.h"
#include "base/memory.h"
#include "support/testing.h"

#include <string.h>

static void strips(const char *function, const char *expected) {
    testing_describe("the function %s", function);
    CLEANUP(memory_cleanup) char *bare = bare_name(function);
    EXPECT_TEXT(bare, expected);
    EXPECT(pattern_matches_function(expected, function));
    EXPECT(pattern_matches_function(function, function));
}

TEST(a_star_is_any_text_and_a_question_mark_any_byte) {
    EXPECT(pattern_matches("", "") && pattern_matches("**", ""));
    EXPECT(pattern_matches("load_*", "load_") && pattern_matches("*.png", "a.png.png"));
    EXPECT(pattern_matches("a*b*c", "abbbcbc") && pattern_matches("worker-?", "worker-7"));
    EXPECT(pattern_matches("v[0]\\", "v[0]\\") && pattern_matches("a*", "a*b"));
    EXPECT(!pattern_matches("load", "load_level") && !pattern_matches("level", "load_level"));
    EXPECT(!pattern_matches("?", "") && !pattern_matches("", "a") &&
           !pattern_matches("Main", "main"));
}

TEST(many_stars_do_not_make_matching_exponential) {
    static char text[20000];
    memset(text, 'a', sizeof text - 1);
    EXPECT(!pattern_matches("*a*a*a*a*a*a*a*a*a*a*a*a*a*a*b", text));
}

TEST(the_brackets_in_python_names_stay) {
    strips("<module>", "<module>");
    strips("Cache.load.<locals>.<lambda>", "Cache.load.<locals>.<lambda>");
}

TEST(parameters_template_arguments_and_return_types_are_left_out) {
    strips("main", "main");
    strips("void game::Pool<int>::grow(unsigned long)", "game::Pool::grow");
    strips("std::vector<std::pair<int, char>, std::allocator<std::pair<int, char> > >::~vector()",
           "std::vector::~vector");
    strips("std::unique_ptr<A, std::default_delete<A> > const& make<A, 3ul>(void (*)(int))",
           "make");
    strips("unsigned long* ns::fill<unsigned long>(unsigned long*)", "ns::fill");
    strips("decltype (({parm#1}.begin)()) std::begin<V>(V&)", "std::begin");
    strips("std::enable_if<((3)>(2)), void>::type ns::run<3>()", "ns::run");
    strips("std::enable_if<(1)<(2), void>::type ns::run<1>()", "ns::run");
    strips("non-virtual thunk to Widget::draw()", "Widget::draw");
}

TEST(qualifiers_abi_tags_and_clone_suffixes_are_left_out) {
    strips("Mesh::draw() const", "Mesh::draw");
    strips("Mesh::take() const &&", "Mesh::take");
    strips("Mesh::name[abi:cxx11]() const", "Mesh::name");
    strips("Mesh::grow(int) [clone .isra.0] [clone .cold]", "Mesh::grow");
    strips("Mesh::draw() const [clone .part.0]", "Mesh::draw");
    strips("parse_line.constprop.0", "parse_line");
    strips("parse_line.part.0.cold", "parse_line");
    strips("libgame.so.1+0x1234", "libgame.so.1+0x1234");
}

TEST(operators_keep_their_signs) {
    strips("operator new(unsigned long, std::nothrow_t const&)", "operator new");
    strips("operator delete[](void*)", "operator delete[]");
    strips("void* Pool::operator new<int>(unsigned long)", "Pool::operator new");
    strips("std::map<int, int>::operator[](int const&)", "std::map::operator[]");
    strips("std::function<void ()>::operator()() const", "std::function::operator()");
    strips("Ptr<A>::operator->() const", "Ptr::operator->");
    strips("bool operator< <A>(A const&, A const&)", "operator<");
    strips("std::ostream& std::operator<< <std::char_traits<char> >(std::ostream&, char const*)",
           "std::operator<<");
    strips("S std::operator+<char, std::allocator<char> >(S const&, char const*)",
           "std::operator+");
    strips("In& operator>><char>(In&, char&)", "operator>>");
    strips("Key::operator<=>(Key const&) const", "Key::operator<=>");
    strips("Handle::operator bool() const", "Handle::operator bool");
    strips("Name::operator std::basic_string<char>() const", "Name::operator std::basic_string");
    strips("void call<&Key::operator<(Key)>(int)", "call");
    strips("ns::operator_table::fill(int)", "ns::operator_table::fill");
}

TEST(a_pattern_may_leave_out_outer_namespaces_but_not_part_of_a_name) {
    const char *function = "void game::Pool<int>::grow(unsigned long)";
    EXPECT(pattern_matches_function("grow", function));
    EXPECT(pattern_matches_function("Pool::*", function));
    EXPECT(pattern_matches_function("*Pool<int>*", function));
    EXPECT(!pattern_matches_function("ool::grow", function));
    EXPECT(!pattern_matches_function("Pool", function));
    EXPECT(!pattern_matches_function("int", function));
    EXPECT(!pattern_matches_function("void", function));
    EXPECT(pattern_matches_function("parse_line", "parse_line.isra.0"));
}

TEST(a_method_of_python_or_java_matches_without_its_class) {
    EXPECT(pattern_matches_function("do_GET", "Handler.do_GET"));
    EXPECT(pattern_matches_function("inner", "outer.<locals>.inner"));
    EXPECT(pattern_matches_function("Cache.put", "void com.shop.Cache.put(java.lang.String)"));
    EXPECT(!pattern_matches_function("GET", "Handler.do_GET"));
    EXPECT(!pattern_matches_function("Handler", "Handler.do_GET"));
    EXPECT(!pattern_matches_function("so*", "libz.so.1+0x1200"));
    EXPECT(!pattern_matches_function("cold", "parse_line.cold"));
}

TEST(anonymous_namespaces_and_lambdas_leave_the_names_around_them) {
    strips("(anonymous namespace)::mix(float*)", "mix");
    strips("void audio::(anonymous namespace)::mix<2>(float*)", "audio::mix");
    strips("(anonymous namespace)::Voice* (anonymous namespace)::make<int>()", "make");
    strips("main::{lambda(int)#1}::operator()(int) const", "main::operator()");
    strips("Mesh::draw() const::{lambda()#2}::operator()() const", "Mesh::draw::operator()");
    strips("auto load(int)::$_0::operator()<int>(int) const", "load::$_0::operator()");
}

TEST(rust_names_are_matched_by_their_paths) {
    strips("alloc::raw_vec::RawVec<T,A>::grow_one", "alloc::raw_vec::RawVec::grow_one");
    strips("core::ptr::drop_in_place<alloc::vec::Vec<u8>>", "core::ptr::drop_in_place");
    strips("app::load::<alloc::string::String>", "app::load");
    strips("app::spawn<fn(u8) -> app::Job, u8>", "app::spawn");
    strips("<alloc::vec::Vec<u8>>::push", "alloc::vec::Vec::push");
    strips("<alloc::string::String as core::clone::Clone>::clone", "alloc::string::String::clone");
    strips("core::str::<impl str>::parse", "core::str::parse");
    strips("<[u8] as app::Encode>::encode", "encode");
}

TEST(a_closure_is_matched_as_the_function_that_it_is_in) {
    strips("app::main::{{closure}}", "app::main");
    strips("app::main::{closure#0}", "app::main");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_star_is_any_text_and_a_question_mark_any_byte),
        cmocka_unit_test(many_stars_do_not_make_matching_exponential),
        cmocka_unit_test(parameters_template_arguments_and_return_types_are_left_out),
        cmocka_unit_test(qualifiers_abi_tags_and_clone_suffixes_are_left_out),
        cmocka_unit_test(operators_keep_their_signs),
        cmocka_unit_test(the_brackets_in_python_names_stay),
        cmocka_unit_test(a_method_of_python_or_java_matches_without_its_class),
        cmocka_unit_test(a_pattern_may_leave_out_outer_namespaces_but_not_part_of_a_name),
        cmocka_unit_test(anonymous_namespaces_and_lambdas_leave_the_names_around_them),
        cmocka_unit_test(rust_names_are_matched_by_their_paths),
        cmocka_unit_test(a_closure_is_matched_as_the_function_that_it_is_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
