#include "analysis/names/origin.h"
#include "analysis/names/wrappers.h"
#include "support/testing.h"

static void expect_all(enum origin (*origin_of)(const char *), enum origin expected,
                       const char *const *texts) {
    for (; *texts; texts++)
        if (origin_of(*texts) != expected)
            fail_msg("%s has origin %d, not %d", *texts, origin_of(*texts), expected);
}

#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})

TEST(a_projects_files_are_own_code_wherever_it_is_built) {
    expect_all(origin_of_file, ORIGIN_OWN,
               TEXTS("", "/usr/src/app/main.c", "/opt/game/lib/audio.c", "lib/parse.c",
                     "bin/tool.rs", "/home/me/app/include/app/list.h", "/usr/local/src/app/a.c",
                     "/home/me/rustc/main.rs", "/app/src/core/alloc.cpp",
                     "C:\\game\\src\\main.cpp"));
}

TEST(standard_libraries_and_packages_are_known_by_their_directories) {
    expect_all(origin_of_file, ORIGIN_STANDARD,
               TEXTS("/usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/vector",
                     "/opt/llvm/include/c++/v1/string", "library/alloc/src/vec/mod.rs",
                     "/rust/deps/hashbrown-0.16.1/src/raw/mod.rs", "/usr/lib/python3.11/json/a.py",
                     "C:\\Program Files\\VS\\VC\\Tools\\MSVC\\14.3\\include\\xmemory"));
    expect_all(origin_of_file, ORIGIN_PACKAGE,
               TEXTS("/usr/include/boost/any.hpp", "/home/me/.cargo/registry/src/x/serde/lib.rs",
                     "/app/build/_deps/fmt-src/format.h", "/home/me/.conan2/p/zlib/zlib.h",
                     "/app/venv/lib/python3.11/site-packages/numpy/a.py"));
    expect_all(origin_of_module, ORIGIN_STANDARD,
               TEXTS("/opt/sdk/libc.so.6", "/lib/ld-musl-x86_64.so.1", "C:\\Windows\\MSVCRT.DLL"));
    expect_all(origin_of_module, ORIGIN_PACKAGE,
               TEXTS("/usr/lib64/libz.so.1", "/opt/py/python3.12"));
    expect_all(origin_of_module, ORIGIN_OWN,
               TEXTS("/opt/game/lib/libcore.so", "/usr/local/bin/app"));
}

static enum origin origin_with_no_file(const char *function) {
    return origin_of_function(function, false);
}

TEST(with_no_debug_information_names_tell) {
    expect_all(origin_with_no_file, ORIGIN_STANDARD,
               TEXTS("void std::vector<int>::push_back(int const&)", "_IO_file_doallocate",
                     "alloc::raw_vec::finish_grow", "<[u8]>::to_vec",
                     "<alloc::string::String as core::clone::Clone>::clone"));
    expect_all(origin_with_no_file, ORIGIN_OWN,
               TEXTS("core::Store::fill(int)", "std::string app::name()", "open_log",
                     "<app::Node as core::clone::Clone>::clone"));
}

TEST(a_pattern_names_whole_elements_of_a_path) {
    const char *path = "/home/me/app/third_party/zlib/inflate.c";
    for (const char *const *pattern =
             TEXTS("third_party", "./third_party/", "zlib/inflate.c", "/home/me", "*.c", "third*");
         *pattern; pattern++)
        EXPECT(origin_pattern_matches_path(*pattern, path));
    for (const char *const *pattern = TEXTS("party", "/me", "inflate", "/home/m"); *pattern;
         pattern++)
        EXPECT(!origin_pattern_matches_path(*pattern, path));
}

static bool is_wrapper(const char *function, uint32_t calling_lines) {
    CLEANUP(catalog_free) struct catalog catalog;
    catalog_init(&catalog);
    struct text_id name = catalog_add_text(&catalog, function);
    for (uint32_t line = 1; line <= calling_lines; line++) {
        struct frame_id frame = catalog_intern_frame(&catalog, NO_MODULE, 0x100 + line);
        catalog_add_symbol(&catalog, frame, 0, (struct symbol){.function = name, .line = 99});
        catalog_add_symbol(
            &catalog, frame, 1,
            (struct symbol){.function = catalog_add_text(&catalog, "main"), .line = line});
    }
    CLEANUP(wrappers_free) struct wrappers wrappers = {0};
    return wrappers_include(&wrappers, &catalog, name);
}

TEST(a_doubtful_name_is_a_wrapper_only_if_several_lines_call_it) {
    for (const char *const *name =
             TEXTS("xmalloc", "zcalloc", "ztrymalloc_usable_internal", "heap_allocate", "zfree",
                   "pool_free", "game::Arena::Alloc(unsigned long)");
         *name; name++)
        EXPECT(is_wrapper(*name, 1));
    for (const char *const *name =
             TEXTS("sqlite3DbMallocRawNN", "luaM_malloc_", "g_strdup", "preallocate", "allocate");
         *name; name++)
        EXPECT(is_wrapper(*name, 2) && !is_wrapper(*name, 1));
    for (const char *const *name = TEXTS("alloc_node", "allocate_buffers", "test_allocations",
                                         "dup_tree", "list_free", "free_all");
         *name; name++)
        EXPECT(!is_wrapper(*name, 2));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_projects_files_are_own_code_wherever_it_is_built),
        cmocka_unit_test(standard_libraries_and_packages_are_known_by_their_directories),
        cmocka_unit_test(with_no_debug_information_names_tell),
        cmocka_unit_test(a_pattern_names_whole_elements_of_a_path),
        cmocka_unit_test(a_doubtful_name_is_a_wrapper_only_if_several_lines_call_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
