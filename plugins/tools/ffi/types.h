/* The C types that a function's parameters and result may have. */
#pragma once
#include <ffi.h>

#include "common/dynamic.h"

enum kind { KIND_VOID, KIND_SIGNED, KIND_UNSIGNED, KIND_REAL, KIND_BOOL, KIND_TEXT };

struct type {
    const char *name;
    enum kind kind;
    ffi_type *ffi;
    const char *role; /* what the policy takes it for */
};

union value {
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    float f32;
    double f64;
    const char *text;
    ffi_arg widened; /* how libffi returns any integer */
};

/* NULL if there is none, in which case the call has failed and lists them. */
const struct type *type_named(rein_call *call, const char *name);
json_object *type_schema(const struct type *type);
union value type_value(const struct type *type, json_object *given);
void type_print(rein_call *call, const struct type *type, union value result);
