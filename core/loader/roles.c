/* `role`, the schema keyword that tells the policy which parameters are paths and commands. */
#include "loader/manifest.h"
#include "schema/schema.h"

static bool may_be(json_object *root, json_object *schema, const char *type)
{
    return !schema_names_type(root, schema, NULL) || schema_names_type(root, schema, type);
}

static bool may_hold_text(json_object *root, json_object *property)
{
    return may_be(root, property, "string") ||
           (may_be(root, property, "array") &&
            may_be(root, schema_child(root, property, NULL), "string"));
}

/* `holder` is the parameter's own schema, or that of its items. */
static int take_role(json_object *root, const char *name, json_object *holder, json_object *roles,
                     struct error *err)
{
    if (!json_has(holder, "role"))
        return 0;
    const char *role = json_string(holder, "role");
    if (!text_among(role, "read write command"))
        return fail_usage(err, "the role of `%s` must be read, write or command", name);
    if (json_has(roles, name) && !text_is(json_string(roles, name), role))
        return fail_usage(err, "`%s` has one role and its items another; keep one", name);
    if (!may_hold_text(root, json_dig(root, "properties", name)))
        return fail_usage(err, "`%s` has a role, so it must be a string or a list of strings",
                          name);
    json_set(roles, name, role);
    json_object_object_del(holder, "role");
    return 0;
}

/* Leaves `pointer` at the first role. With `has_names`, the keys are not keywords. */
static bool find_role(json_object *value, bool has_names, struct buffer *pointer)
{
    static const char named[] = "properties patternProperties $defs definitions dependentSchemas";
    size_t length = pointer->length;
    json_each(item, value) {
        buffer_printf(pointer, "/%zu", item_index);
        if (find_role(item, false, pointer))
            return true;
        buffer_set_length(pointer, length);
    }
    json_each_member(key, member, value) {
        if (!has_names && text_among(key, "default const enum examples"))
            continue;
        pointer_add(pointer, key);
        if ((text_is(key, "role") && json_text(member)) ||
            find_role(member, !has_names && text_among(key, named), pointer))
            return true;
        buffer_set_length(pointer, length);
    }
    return false;
}

int roles_take(json_object *schema, json_object *roles, struct error *err)
{
    json_each_member(name, property, json_get(schema, "properties"))
        if (take_role(schema, name, property, roles, err) < 0 ||
            take_role(schema, name, json_get(property, "items"), roles, err) < 0)
            return -1;
    scoped(buffer) struct buffer pointer = { 0 };
    if (find_role(schema, false, &pointer))
        return fail_usage(err,
                          "the policy cannot judge the role at %s; put it on a parameter of the "
                          "tool itself, or on that parameter's `items`",
                          pointer.bytes);
    return 0;
}
