#include "types.h"

#include <inttypes.h>

static const struct type types[] = {
    { "void", KIND_VOID, &ffi_type_void, NULL },
    { "bool", KIND_BOOL, &ffi_type_uint8, NULL },
    { "int", KIND_SIGNED, &ffi_type_sint, NULL },
    { "uint", KIND_UNSIGNED, &ffi_type_uint, NULL },
    { "long", KIND_SIGNED, &ffi_type_slong, NULL },
    { "ulong", KIND_UNSIGNED, &ffi_type_ulong, NULL },
    { "int8", KIND_SIGNED, &ffi_type_sint8, NULL },
    { "uint8", KIND_UNSIGNED, &ffi_type_uint8, NULL },
    { "int16", KIND_SIGNED, &ffi_type_sint16, NULL },
    { "uint16", KIND_UNSIGNED, &ffi_type_uint16, NULL },
    { "int32", KIND_SIGNED, &ffi_type_sint32, NULL },
    { "uint32", KIND_UNSIGNED, &ffi_type_uint32, NULL },
    { "int64", KIND_SIGNED, &ffi_type_sint64, NULL },
    { "uint64", KIND_UNSIGNED, &ffi_type_uint64, NULL },
    { "float", KIND_REAL, &ffi_type_float, NULL },
    { "double", KIND_REAL, &ffi_type_double, NULL },
    { "size_t", KIND_UNSIGNED, &ffi_type_ulong, NULL },
    { "string", KIND_TEXT, &ffi_type_pointer, NULL },
    { "read_path", KIND_TEXT, &ffi_type_pointer, "read" },
    { "write_path", KIND_TEXT, &ffi_type_pointer, "write" },
};

const struct type *type_named(rein_call *call, const char *name)
{
    const struct type *end = types + sizeof types / sizeof *types;
    for (const struct type *type = types; name && type < end; type++)
        if (strcmp(type->name, name) == 0)
            return type;
    rein_format(call, REIN_ERROR, "`%s` is no type; use one of", name ?: "");
    for (const struct type *type = types; type < end; type++)
        rein_format(call, REIN_ERROR, " %s", type->name);
    return NULL;
}

json_object *type_schema(const struct type *type)
{
    static const char *const names[] = {
        "null", "integer", "integer", "number", "boolean", "string"
    };
    json_object *schema = json_object_new_object();
    set_text(schema, "type", names[type->kind]);
    if (type->role)
        set_text(schema, "role", type->role);
    if (type->kind != KIND_SIGNED && type->kind != KIND_UNSIGNED)
        return schema;
    bool is_narrow = type->ffi->size < sizeof(int64_t), is_signed = type->kind == KIND_SIGNED;
    int64_t beyond = is_narrow ? INT64_C(1) << (8 * type->ffi->size - is_signed) : 0;
    if (is_narrow || !is_signed)
        json_object_object_add(schema, "minimum", json_object_new_int64(is_signed ? -beyond : 0));
    if (is_narrow)
        json_object_object_add(schema, "maximum", json_object_new_int64(beyond - 1));
    return schema;
}

union value type_value(const struct type *type, json_object *given)
{
    if (type->kind == KIND_TEXT)
        return (union value){ .text = json_object_get_string(given) };
    if (type->kind == KIND_REAL)
        return type->ffi == &ffi_type_float
                   ? (union value){ .f32 = (float)json_object_get_double(given) }
                   : (union value){ .f64 = json_object_get_double(given) };
    int64_t number = json_object_get_int64(given);
    switch (type->ffi->size) {
    case 1:
        return (union value){ .i8 = (int8_t)number };
    case 2:
        return (union value){ .i16 = (int16_t)number };
    case 4:
        return (union value){ .i32 = (int32_t)number };
    default:
        return (union value){ .i64 = number };
    }
}

void type_print(rein_call *call, const struct type *type, union value result)
{
    if (type->kind == KIND_SIGNED)
        rein_printf(call, "%" PRId64 "\n", (int64_t)(ffi_sarg)result.widened);
    else if (type->kind == KIND_UNSIGNED)
        rein_printf(call, "%" PRIu64 "\n", (uint64_t)result.widened);
    else if (type->kind == KIND_BOOL)
        rein_printf(call, "%s\n", result.widened ? "true" : "false");
    else if (type->kind == KIND_TEXT)
        rein_printf(call, "%s\n", result.text ?: "(null)");
    else if (type->ffi == &ffi_type_float)
        rein_printf(call, "%.7g\n", result.f32);
    else if (type->kind == KIND_REAL)
        rein_printf(call, "%.15g\n", result.f64);
}
