// "Did you mean", for names that are not known.
#include "analysis/tree/axes.h"
#include "base/text/suggest.h"
#include "support/testing.h"

#include <string.h>

// The list ends with NULL.
static void suggests(const char *wanted, const char *const *names, const char *expected) {
    struct suggestions suggestions = {.wanted = wanted};
    for (; *names; names++)
        suggestions_consider(&suggestions, *names);
    EXPECT_TEXT(suggestions_text(&suggestions), expected);
}

TEST(slips_letter_case_and_parts_of_a_name_are_recognised) {
    const char *names[] = {"stack", "thread", "Level 2 loaded", NULL};
    suggests("stakc", names, "did you mean \"stack\"? ");
    suggests("THREAD", names, "did you mean \"thread\"? ");
    suggests("loaded", names, "did you mean \"Level 2 loaded\"? ");
}

TEST(nothing_is_suggested_when_nothing_is_near) {
    suggests("gpu", (const char *[]){"malloc", "pool", "", NULL}, "");
    suggests("gpu", (const char *[]){NULL}, "");
}

TEST(the_three_nearest_come_first_and_once_each) {
    suggests("level", (const char *[]){"level 100", "level 1", "levels", "levels", "Level", NULL},
             "did you mean \"Level\", \"levels\" or \"level 1\"? ");
}

TEST(long_names_are_shortened_and_the_question_still_ends) {
    static char names[3][1000];
    struct suggestions suggestions = {.wanted = "aaaa"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        suggestions_consider(&suggestions, memset(names[i], 'a', sizeof names[i] - 1 - i));
    const char *text = suggestions_text(&suggestions);
    EXPECT_EQUAL(suggestions.count, 3);
    EXPECT_TEXT(text + strlen(text) - 4, "a\"? ");
}

TEST(an_unknown_axis_is_wrong_usage_and_names_the_nearest) {
    struct axes axes;
    struct error err;
    EXPECT(!axes_parse("heap, calers", &axes, &err));
    EXPECT_EQUAL(err.kind, ERROR_USAGE);
    EXPECT_TEXT(err.message, "there is no axis called \"calers\"");
    EXPECT(strstr(err.hint, "did you mean \"callers\"?") == err.hint);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slips_letter_case_and_parts_of_a_name_are_recognised),
        cmocka_unit_test(nothing_is_suggested_when_nothing_is_near),
        cmocka_unit_test(the_three_nearest_come_first_and_once_each),
        cmocka_unit_test(long_names_are_shortened_and_the_question_still_ends),
        cmocka_unit_test(an_unknown_axis_is_wrong_usage_and_names_the_nearest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
