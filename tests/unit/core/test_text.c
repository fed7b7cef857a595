#include "base/file.h"
#include "base/json.h"
#include "base/lines.h"
#include "unit/unit.h"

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

#define BYTES(literal) literal, sizeof(literal) - 1

static void a_mark_names_the_encoding_and_all_else_is_utf8(void **)
{
    static const struct {
        const char *bytes;
        size_t length;
        const char *text, *error;
    } cases[] = {
        { BYTES(""), .text = "" },
        { BYTES("é\n"), .text = "é\n" },
        { BYTES("\uFEFFé\n"), .text = "é\n" },
        { BYTES("\xff\xfe\xe9\0\n\0"), .text = "é\n" },
        { BYTES("\xfe\xff\0\xe9\0\n"), .text = "é\n" },
        { BYTES("\xff\xfe\0\0\xe9\0\0\0"), .text = "é" },
        { BYTES("\0\0\xfe\xff\0\0\0\xe9"), .text = "é" },
        { BYTES("a\n\xe9\n"), .error = "f:2: this is not UTF-8 text; save it as UTF-8" },
        { BYTES("a\0\n\0"), .error = "f:1: this is not UTF-8 text; save it as UTF-8" },
        { BYTES("\xff\xfe\n\0x"), .error = "f:2: this is not UTF-16LE text; save it as UTF-8" },
    };
    for (size_t i = 0; i < countof(cases); i++) {
        scoped(buffer) struct buffer text = { 0 };
        struct error err = { 0 };
        buffer_add(&text, cases[i].bytes, cases[i].length);
        assert_int_equal(text_decode(&text, "f", &err), cases[i].error ? -1 : 0);
        assert_string_equal(err.text, cases[i].error ?: "");
        assert_string_equal(text.bytes, cases[i].text ?: cases[i].bytes);
    }
}

static void a_file_in_utf16_is_opened_as_utf8(void **)
{
    scoped(file) FILE *file = tmpfile();
    fwrite("\xff\xfe\xe9\0", 1, 4, file);
    fflush(file);
    struct error err;
    scoped(memory) char *path = text_format("/proc/self/fd/%d", fileno(file));
    scoped(fd) int fd = file_open_text(path, 100, &err);
    scoped(buffer) struct buffer text = { 0 };
    assert_int_equal(fd_read_all(fd, path, 100, &text, &err), 0);
    assert_string_equal(text.bytes, "é");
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
        cmocka_unit_test(a_mark_names_the_encoding_and_all_else_is_utf8),
        cmocka_unit_test(a_file_in_utf16_is_opened_as_utf8),
        cmocka_unit_test(a_line_over_the_limit_is_marked_and_the_next_is_whole)
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
