// What is masked in arguments and other texts, and what is left as it is.
#include "base/memory.h"
#include "support/testing.h"
#include "wire/secrets.h"

#include <string.h>

static void swap_all(char *text, size_t size, char from, char to) {
    for (size_t i = 0; i < size; i++)
        if (text[i] == from)
            text[i] = to;
}

// A bar parts the arguments.
static void expect_masked(const char *arguments, const char *expected) {
    char given[200], masked[200] = "";
    size_t size = strlen(arguments);
    memcpy(given, arguments, size + 1);
    swap_all(given, size, '|', '\0');
    swap_all(masked, secrets_mask_arguments(given, size, masked, sizeof masked), '\0', '|');
    EXPECT_TEXT(masked, expected);
}

static void expect_urls_masked(const char *given, const char *expected) {
    CLEANUP(memory_cleanup) char *text = memory_copy_text(given);
    secrets_mask_urls(text, strlen(text));
    EXPECT_TEXT(text, expected);
}

TEST(the_value_of_an_argument_named_like_a_secret_is_masked) {
    expect_masked("app|--password=a b&c|x", "app|--password=***|x");
    expect_masked("app|--token|-abc|x|", "app|--token|***|x|");
    expect_masked("app|-apiKey|abc|--requirepass|d", "app|-apiKey|***|--requirepass|***");
    expect_masked("env|SECRET_KEY_BASE=a|PGPASSWORD=b", "env|SECRET_KEY_BASE=***|PGPASSWORD=***");
    expect_masked("java|-Ddb.password=a|--key2=b", "java|-Ddb.password=***|--key2=***");
    expect_masked("app|--use-key|--token|a", "app|--use-key|--token|***");
}

TEST(secrets_inside_an_argument_are_masked) {
    expect_masked("sh|-c|app --token abc -v", "sh|-c|app --token *** -v");
    expect_masked("sh|-c|cd x; API_KEY='a b'\\ c ./app", "sh|-c|cd x; API_KEY=*** ./app");
    expect_masked("--env=TOKEN=abc|Host=h;Password=a;Port=1",
                  "--env=TOKEN=***|Host=h;Password=***;Port=1");
    expect_masked("curl|-H|Authorization: Bearer abc", "curl|-H|Authorization: ***");
    expect_masked("{\"secret\": \"a, b\", \"n\": 1}", "{\"secret\": ***, \"n\": 1}");
}

TEST(the_password_of_a_url_is_masked) {
    expect_masked("--db=postgres://me:a@b@host:5432/x", "--db=postgres://me:***@host:5432/x");
    expect_masked("redis://:abc@host|amqp://me:a/b@host", "redis://:***@host|amqp://me:***@host");
    expect_masked("https://abc@host/x?a=1&token=b&c=2", "https://***@host/x?a=1&token=***&c=2");
    expect_masked("https://x-access-token:abc@host/x", "https://x-access-token:***@host/x");
    expect_masked("postgres://me:the-start-of-a-pass", "postgres://me:***");
}

TEST(other_arguments_are_left_whole) {
    const char *const plain[] = {
        "app|--max-tokens=100|--keyboard|us|--key-size|16|--tokenizer=a",
        "app|--password-file|/etc/a|--secrets-dir=/run|--no-password|db",
        "grep|password|notes.txt|key|value|std::key::size",
        "curl|http://host:8080/a@b|ssh://git@host/x|http://[::1]:80|http://host:80",
        "app|--password=||--token"};
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        expect_masked(plain[i], plain[i]);
}

TEST(in_other_texts_only_urls_are_masked) {
    expect_urls_masked("key=level1 from ftp://me:abc@host, then http://h/?key=de done",
                       "key=level1 from ftp://me:***@host, then http://h/?key=** done");
    expect_urls_masked("token: 5 res://maps/key.png", "token: 5 res://maps/key.png");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_value_of_an_argument_named_like_a_secret_is_masked),
        cmocka_unit_test(secrets_inside_an_argument_are_masked),
        cmocka_unit_test(the_password_of_a_url_is_masked),
        cmocka_unit_test(other_arguments_are_left_whole),
        cmocka_unit_test(in_other_texts_only_urls_are_masked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
