/* A schema on the first line and a value after it. */
#include "base/schema.h"
#include "fuzz.h"

static void fuzz(char *bytes, size_t length)
{
    struct error err;
    size_t first = strcspn(bytes, "\n");
    scoped(json) json_object *schema = json_parse_object(bytes, first, &err), *value = NULL;
    if (!schema || json_parse(bytes + first, length - first, &value, &err) < 0)
        return;
    schema_fill(schema, value);
    schema_check(schema, value, &(struct mismatch){ 0 });
}
