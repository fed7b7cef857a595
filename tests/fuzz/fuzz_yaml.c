#include "api/places.h"
#include "fuzz.h"
#include "schema/yaml.h"

static void fuzz(char *bytes, size_t length)
{
    static json_object *schema;
    struct error err;
    require((schema = schema ?: shipped_schema("policy.schema.json", &err)));
    scoped(document) struct document typed = { 0 }, plain = { 0 };
    if (document_parse(&typed, "file", bytes, length, schema, &err) < 0)
        require(text_starts(err.text, "file"));
    document_parse(&plain, "file", bytes, length, NULL, &err);
}
