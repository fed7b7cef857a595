/* The validator against Debian's json-schema-test-suite. */
#include <glob.h>

#include "base/file.h"
#include "schema/schema.h"
#include "unit/unit.h"

#define SUITE "/usr/share/json-schema-test-suite/tests/draft7/"

/* References to other documents and $id are outside the subset. Keywords beside $ref count, as they
 * do from the draft after this one. */
static bool is_outside_subset(json_object *group)
{
    const char *text = json_dump(json_get(group, "schema"));
    return strstr(text, "\"$ref\":\"http") || strstr(text, "\"$id\":") ||
           text_is(json_string(group, "description"), "ref overrides any sibling keywords");
}

static size_t run_group(const char *path, json_object *group)
{
    struct error err;
    size_t wrong = schema_vet(json_get(group, "schema"), &err) < 0;
    if (wrong)
        print_error("%s: %s\n", path, err.text);
    json_each(test, json_get(group, "tests")) {
        bool fits = schema_check(json_get(group, "schema"), json_get(test, "data"),
                                 &(struct mismatch){ 0 }) == 0;
        if (fits != json_flag(test, "valid", false)) {
            print_error("%s: %s: %s\n", path, json_string(group, "description"),
                        json_string(test, "description"));
            wrong++;
        }
    }
    return wrong;
}

static void the_suite_passes(void **)
{
    glob_t files;
    size_t count = 0, wrong = 0;
    assert_int_equal(glob(SUITE "{*,optional/format/{date,time,date-time,email,hostname,ipv4,ipv6,"
                                "uri,uri-reference,json-pointer,regex}}.json",
                          GLOB_BRACE, NULL, &files),
                     0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        struct error err;
        scoped(buffer) struct buffer text = { 0 };
        scoped(json) json_object *groups = NULL;
        assert_int_equal(file_read(files.gl_pathv[i], 1 << 20, &text, &err), 0);
        assert_int_equal(json_parse(text.bytes, text.length, &groups, &err), 0);
        json_each(group, groups)
            if (!is_outside_subset(group)) {
                count += json_count(json_get(group, "tests"));
                wrong += run_group(files.gl_pathv[i], group);
            }
    }
    globfree(&files);
    print_message("%zu cases\n", count);
    assert_true(count > 300);
    assert_int_equal(wrong, 0);
}

static void a_reference_to_itself_ends(void **)
{
    scoped(json) json_object *schema =
        json_literal("{\"anyOf\":[{\"$ref\":\"#\"},{\"$ref\":\"#\"}]}");
    assert_int_equal(schema_check(schema, schema, &(struct mismatch){ 0 }), -1);
}

static void only_an_object_is_given_defaults(void **)
{
    scoped(json) json_object *schema = json_literal("{\"properties\":{\"a\":{\"default\":0}}}");
    scoped(json) json_object *list = json_literal("[]");
    schema_fill(schema, list);
    assert_string_equal(json_dump(list), "[]");
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(the_suite_passes),
                                        cmocka_unit_test(a_reference_to_itself_ends),
                                        cmocka_unit_test(only_an_object_is_given_defaults) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
