/* A schema on the first line and a value after it. */
#include "fuzz.h"
#include "loader/manifest.h"
#include "schema/schema.h"

static void fuzz(char *bytes, size_t length)
{
    struct error err;
    size_t first = strcspn(bytes, "\n");
    scoped(json) json_object *schema = json_parse_object(bytes, first, &err), *value = NULL;
    if (!schema || json_parse(bytes + first, length - first, &value, &err) < 0)
        return;
    schema_vet(schema, &err);
    schema_fill(schema, value);
    schema_check(schema, value, &(struct mismatch){ 0 });
    scoped(json) json_object *note =
        json_make("input_schema", json_copy(schema), "params", json_list_of(json_copy(schema)));
    booleans_restore(note);
}
