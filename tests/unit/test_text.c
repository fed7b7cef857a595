#include "base/json.h"
#include "base/lines.h"
#include "unit.h"

static void what_is_not_utf8_is_replaced(void **)
{
    static const char *const bad[] = { "\xff", "\xc0\x80", "\xed\xa0\xbd", "\xf4\x90\x80\x80",
                                       "\xe2\x82" };
    for (size_t i = 0; i < countof(bad); i++) {
        scoped(buffer) struct buffer out = { 0 };
        utf8_repair(&out, bad[i], strlen(bad[i]));
        scoped(memory) char *rest = text_replace(out.bytes, "\uFFFD", "");
        assert_true(out.length > 0);
        assert_string_equal(rest, "");
    }
}

static void only_strict_json_parses(void **)
{
    static const char *const bad[] = { "{}{}", "{'a':1}", "[1,]", "[NaN]",
                                       "[01]", "/**/1",   "",     "\"a" };
    for (size_t i = 0; i < countof(bad); i++) {
        scoped(json) json_object *value = NULL;
        assert_int_equal(json_parse(bad[i], strlen(bad[i]), &value, &(struct error){ 0 }), -1);
    }
}

static void a_line_over_the_limit_is_marked_and_the_next_is_whole(void **)
{
    scoped(file) FILE *file = tmpfile();
    fprintf(file, "\uFEFFfirst\n%300000s\nlast", "");
    rewind(file);
    struct error err;
    scoped(lines) struct lines lines = { fileno(file), "file", .limit = 1000 };
    assert_int_equal(lines_next(&lines, &err), 1);
    assert_string_equal(lines.text, "first");
    assert_int_equal(lines_next(&lines, &err), 1);
    assert_true(lines.is_cut);
    assert_int_equal(lines_next(&lines, &err), 1);
    assert_string_equal(lines.text, "last");
    assert_false(lines.is_cut || lines.is_ended);
    assert_int_equal(lines_next(&lines, &err), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_not_utf8_is_replaced), cmocka_unit_test(only_strict_json_parses),
        cmocka_unit_test(a_line_over_the_limit_is_marked_and_the_next_is_whole)
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
