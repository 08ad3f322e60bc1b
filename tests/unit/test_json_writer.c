// JSON stays valid whatever bytes a traced program put in its names.
#include "base/text/json_writer.h"
#include "support/testing.h"

#include <stdlib.h>

static char *written;
static size_t written_size;

static struct json_writer begin(void) {
    struct json_writer json = {open_memstream(&written, &written_size)};
    EXPECT(json.out);
    return json;
}

static void expect_written(struct json_writer *json, const char *expected) {
    EXPECT(fclose(json->out) == 0);
    EXPECT_TEXT(written, expected);
    free(written);
}

static void quotes(const char *text, const char *expected) {
    struct json_writer json = begin();
    json_string(&json, NULL, text);
    expect_written(&json, expected);
}

TEST(quotes_backslashes_and_control_bytes_are_escaped) {
    quotes("", "\"\"");
    quotes("say \"hi\" C:\\dir", "\"say \\\"hi\\\" C:\\\\dir\"");
    quotes("a\nb\t\x01\x1b[0m\x1f", "\"a\\u000ab\\u0009\\u0001\\u001b[0m\\u001f\"");
}

TEST(what_would_drive_a_terminal_is_escaped) {
    quotes("\xc2\x80\xc2\x9b", "\"\\u0080\\u009b\"");
}

TEST(well_formed_utf8_passes_unchanged) {
    quotes("\xc2\xa0\xc3\xa9\xe0\xa0\x80\xed\x9f\xbf\xf0\x9f\x98\x80\xf4\x8f\xbf\xbf",
           "\"\xc2\xa0\xc3\xa9\xe0\xa0\x80\xed\x9f\xbf\xf0\x9f\x98\x80\xf4\x8f\xbf\xbf\"");
}

TEST(each_byte_that_is_not_utf8_becomes_a_replacement_character) {
    quotes("caf\xe9!", "\"caf\\ufffd!\"");                          // Latin-1.
    quotes("\x80", "\"\\ufffd\"");                                  // No first byte.
    quotes("\xe2\x82", "\"\\ufffd\\ufffd\"");                       // Cut short.
    quotes("\xe2\"", "\"\\ufffd\\\"\"");                            // Cut short by a quote.
    quotes("\xc0\xaf", "\"\\ufffd\\ufffd\"");                       // Longer than need be.
    quotes("\xed\xa0\x80", "\"\\ufffd\\ufffd\\ufffd\"");            // A surrogate.
    quotes("\xf4\x90\x80\x80", "\"\\ufffd\\ufffd\\ufffd\\ufffd\""); // Past U+10FFFF.
    quotes("\xf8\x90\x80\x80", "\"\\ufffd\\ufffd\\ufffd\\ufffd\""); // No such first byte.
}

TEST(numbers_keep_every_digit) {
    struct json_writer json = begin();
    json_unsigned(&json, NULL, 0);
    json_unsigned(&json, NULL, UINT64_MAX);
    json_signed(&json, NULL, UINT64_MAX);
    json_signed(&json, NULL, UINT64_C(1) << 63);
    json_seconds(&json, NULL, 0);
    json_seconds(&json, NULL, 1050000000);
    json_seconds(&json, NULL, 2000000001);
    json_address(&json, NULL, UINT64_MAX);
    expect_written(&json, "0,18446744073709551615,-1,-9223372036854775808,0.0,1.05,2.000000001,"
                          "\"0xffffffffffffffff\"");
}

TEST(commas_go_only_between_members_and_keys_are_escaped) {
    struct json_writer json = begin();
    json_begin_object(&json, NULL);
    json_begin_array(&json, "empty");
    json_end_array(&json);
    json_begin_array(&json, "a\"b");
    json_begin_object(&json, NULL);
    json_end_object(&json);
    json_bool(&json, NULL, true);
    json_end_array(&json);
    json_null(&json, "last");
    json_end_object(&json);
    expect_written(&json, "{\"empty\":[],\"a\\\"b\":[{},true],\"last\":null}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quotes_backslashes_and_control_bytes_are_escaped),
        cmocka_unit_test(what_would_drive_a_terminal_is_escaped),
        cmocka_unit_test(well_formed_utf8_passes_unchanged),
        cmocka_unit_test(each_byte_that_is_not_utf8_becomes_a_replacement_character),
        cmocka_unit_test(numbers_keep_every_digit),
        cmocka_unit_test(commas_go_only_between_members_and_keys_are_escaped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
