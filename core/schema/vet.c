/* Whether a schema is itself valid. A faulty keyword would check nothing, or refuse everything. */
#include "schema/schema.h"

#define TYPE_NAME "{'enum':['string','integer','number','boolean','array','object','null']}"
#define TYPES "{'anyOf':[" TYPE_NAME ",{'type':'array','minItems':1,'items':" TYPE_NAME "}]}"
#define SCHEMA "{'type':['object','boolean']}"
#define LIST "{'type':'array','minItems':1}"
#define MAP "{'type':'object'}"
#define NAMES "{'type':'array','items':{'type':'string'}}"
#define COUNT "{'type':'integer','minimum':0}"
#define NUMBER "{'type':'number'}"
#define BOUND "{'type':['number','boolean']}" /* draft 4 has a flag beside `minimum` */
#define TEXT "{'type':'string'}"
#define FLAG "{'type':'boolean'}"

enum { CHAIN_LIMIT = 100, VISIT_LIMIT = 1000000 };

static const struct keyword keywords[] = {
    { "type", HOLDS_OTHER, TYPES },
    { "enum", HOLDS_VALUES, LIST },
    { "examples", HOLDS_VALUES, "{}" },
    { "const", HOLDS_VALUE, "{}" },
    { "default", HOLDS_VALUE, "{}" },
    { "description", HOLDS_OTHER, TEXT },
    { "deprecated", HOLDS_FLAG, FLAG },
    { "readOnly", HOLDS_FLAG, FLAG },
    { "writeOnly", HOLDS_FLAG, FLAG },
    { "$ref", HOLDS_OTHER, TEXT },
    { "$defs", HOLDS_NAMED_SCHEMAS, MAP },
    { "definitions", HOLDS_NAMED_SCHEMAS, MAP },
    { "allOf", HOLDS_SCHEMAS, LIST },
    { "anyOf", HOLDS_SCHEMAS, LIST },
    { "oneOf", HOLDS_SCHEMAS, LIST },
    { "not", HOLDS_SCHEMAS, SCHEMA },
    { "if", HOLDS_SCHEMAS, SCHEMA },
    { "then", HOLDS_SCHEMAS, SCHEMA },
    { "else", HOLDS_SCHEMAS, SCHEMA },
    { "minimum", HOLDS_OTHER, NUMBER },
    { "maximum", HOLDS_OTHER, NUMBER },
    { "exclusiveMinimum", HOLDS_OTHER, BOUND },
    { "exclusiveMaximum", HOLDS_OTHER, BOUND },
    { "multipleOf", HOLDS_OTHER, "{'type':'number','exclusiveMinimum':0}" },
    { "minLength", HOLDS_OTHER, COUNT },
    { "maxLength", HOLDS_OTHER, COUNT },
    { "pattern", HOLDS_OTHER, "{'type':'string','format':'regex'}" },
    { "format", HOLDS_OTHER, TEXT },
    { "items", HOLDS_SCHEMAS, "{'type':['object','boolean','array']}" },
    { "prefixItems", HOLDS_SCHEMAS, LIST },
    { "additionalItems", HOLDS_SCHEMAS, SCHEMA },
    { "contains", HOLDS_SCHEMAS, SCHEMA },
    { "minContains", HOLDS_OTHER, COUNT },
    { "maxContains", HOLDS_OTHER, COUNT },
    { "minItems", HOLDS_OTHER, COUNT },
    { "maxItems", HOLDS_OTHER, COUNT },
    { "uniqueItems", HOLDS_FLAG, FLAG },
    { "properties", HOLDS_NAMED_SCHEMAS, MAP },
    { "patternProperties", HOLDS_NAMED_SCHEMAS,
      "{'type':'object','propertyNames':{'format':'regex'}}" },
    { "additionalProperties", HOLDS_SCHEMAS, SCHEMA },
    { "propertyNames", HOLDS_SCHEMAS, SCHEMA },
    { "required", HOLDS_OTHER, NAMES },
    { "minProperties", HOLDS_OTHER, COUNT },
    { "maxProperties", HOLDS_OTHER, COUNT },
    { "dependencies", HOLDS_NAMED_SCHEMAS,
      "{'type':'object','additionalProperties':{'items':" TEXT "}}" },
    { "dependentRequired", HOLDS_OTHER, "{'type':'object','additionalProperties':" NAMES "}" },
    { "dependentSchemas", HOLDS_NAMED_SCHEMAS, MAP },
};

const struct keyword *schema_keyword(const char *name)
{
    for (const struct keyword *it = keywords; it < keywords + countof(keywords); it++)
        if (text_is(it->name, name))
            return it;
    return NULL;
}

struct vetting {
    json_object *root;
    json_object *followed; /* references' targets by address, since each has many spellings */
    json_object *waiting;  /* for each of those, a schema that refers to it */
    size_t visits;
    struct error *err;
};

/* Whether references go on and on without stepping into the value. */
static bool is_endless(struct vetting *vetting, json_object *schema, int depth)
{
    static const char *const beside[] = { "allOf", "anyOf", "oneOf", "not", "if", "then", "else" };
    if (!schema || ++vetting->visits > VISIT_LIMIT)
        return false;
    if (depth == CHAIN_LIMIT ||
        is_endless(vetting, schema_referent(vetting->root, schema), depth + 1))
        return true;
    json_each(option, schema)
        if (is_endless(vetting, option, depth))
            return true;
    for (size_t i = 0; i < countof(beside); i++)
        if (is_endless(vetting, json_get(schema, beside[i]), depth + 1))
            return true;
    return false;
}

static int vet_reference(struct vetting *vetting, json_object *schema, const char *place)
{
    const char *reference = json_string(schema, "$ref");
    json_object *target = schema_referent(vetting->root, schema);
    scoped(memory) char *address = text_format("%p", (void *)target);
    if (!reference || json_has(vetting->followed, address))
        return 0;
    if (!target)
        return fail_usage(vetting->err,
                          "%s/$ref: \"%.200s\" leads nowhere; point it into this schema, as in "
                          "\"#/$defs/name\"",
                          place, reference);
    if (is_endless(vetting, schema, 0))
        return fail_usage(vetting->err,
                          "%s/$ref: the references go round in a circle; refer back only from "
                          "a property or an item",
                          place);
    json_set(vetting->followed, address, (bool)true);
    json_push(vetting->waiting, json_object_get(schema));
    return 0;
}

static int vet_shape(const char *shape, json_object *value, const char *place, struct error *err)
{
    scoped(memory) char *text = text_replace(shape, "'", "\"");
    scoped(json) json_object *schema = json_literal(text);
    struct mismatch mismatch;
    return schema_check(schema, value, &mismatch) < 0
               ? fail_usage(err, "%s: %s", place, mismatch.text)
               : 0;
}

static int vet(struct vetting *vetting, json_object *schema, const char *place);

static int vet_keyword(struct vetting *vetting, const struct keyword *keyword, json_object *value,
                       const char *place)
{
    if (vet_shape(keyword->shape, value, place, vetting->err) < 0)
        return -1;
    if (keyword->holds == HOLDS_SCHEMAS && !json_is(value, array))
        return vet(vetting, value, place);
    json_each(part, keyword->holds == HOLDS_SCHEMAS ? value : NULL) {
        scoped(memory) char *inner = text_format("%s/%zu", place, part_index);
        if (vet(vetting, part, inner) < 0)
            return -1;
    }
    json_each_member(name, part, keyword->holds == HOLDS_NAMED_SCHEMAS ? value : NULL) {
        scoped(memory) char *inner = text_format("%s/%.100s", place, name);
        bool lists_names = json_is(part, array) && text_is(keyword->name, "dependencies");
        if (!lists_names && vet(vetting, part, inner) < 0)
            return -1;
    }
    return 0;
}

static int vet(struct vetting *vetting, json_object *schema, const char *place)
{
    if (!json_is(schema, object) && !json_is(schema, boolean))
        return fail_usage(vetting->err,
                          "%s: expected a schema such as {\"type\": \"string\"}, got %.60s", place,
                          json_dump(schema));
    json_each_member(name, value, schema) {
        const struct keyword *keyword = schema_keyword(name);
        scoped(memory) char *inner = keyword ? text_format("%s/%s", place, name) : NULL;
        if (keyword && vet_keyword(vetting, keyword, value, inner) < 0)
            return -1;
    }
    return vet_reference(vetting, schema, place);
}

int schema_vet(json_object *schema, struct error *err)
{
    scoped(json) json_object *followed = json_object_new_object(),
                             *waiting = json_object_new_array();
    struct vetting vetting = { schema, followed, waiting, .err = err };
    int status = vet(&vetting, schema, "#");
    /* A reference may lead under a key that is no keyword, such as OpenAPI's `components`. */
    json_each(referrer, waiting)
        if (status == 0)
            status =
                vet(&vetting, schema_referent(schema, referrer), json_string(referrer, "$ref"));
    return status < 0 ? fail_within(err, "the schema is not valid at ") : 0;
}
