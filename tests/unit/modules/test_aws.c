/* Signatures made by Amazon's own SDK. They are kept outside the project, under REIN_SHARED. */
#include "base/file.h"
#include "net/aws.h"
#include "unit/unit.h"

static void check_vector(json_object *vector)
{
    json_object *given = json_get(vector, "headers");
    scoped(json) json_object *headers =
        json_make("content-type", json_string(given, "content-type"));
    scoped(memory) char *url =
        text_format("https://%s%s", json_string(given, "host"), json_string(vector, "path"));
    scoped(buffer) struct buffer body = { 0 };
    buffer_add_text(&body, json_string(vector, "body"));
    struct aws aws = { .region = (char *)json_string(vector, "region"),
                       .key = (char *)json_string(vector, "access_key_id"),
                       .secret = (char *)json_string(vector, "secret_access_key"),
                       .token = (char *)json_string(vector, "session_token") };
    struct tm moment = { 0 };
    strptime(json_string(vector, "amz_date"), "%Y%m%dT%H%M%SZ", &moment);

    aws_sign(&aws, &(struct http_request){ .url = url, .headers = headers, .body = &body },
             json_string(vector, "service"), timegm(&moment));
    assert_string_equal(json_string(headers, "authorization"),
                        json_string(vector, "authorization"));
}

static void signatures_are_those_of_the_sdk(void **)
{
    scoped(memory) char *path = text_format("%s/reference/vectors/sigv4.json",
                                            getenv("REIN_SHARED") ?: SOURCE_DIR "/../shared");
    scoped(buffer) struct buffer text = { 0 };
    struct error err;
    if (file_read(path, 1 << 20, &text, &err) < 0) {
        print_message("%s; set REIN_SHARED\n", err.text);
        free(take(path)); /* skip() leaves by longjmp */
        skip();
    }
    scoped(json) json_object *root = json_parse_object(text.bytes, text.length, &err);
    assert_true(json_count(json_get(root, "vectors")) > 0);
    json_each(vector, json_get(root, "vectors"))
        check_vector(vector);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(signatures_are_those_of_the_sdk) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
