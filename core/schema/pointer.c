#include "schema/pointer.h"

void pointer_add(struct buffer *pointer, const char *key)
{
    buffer_add_char(pointer, '/');
    for (; *key; key++) {
        if (*key == '~' || *key == '/')
            buffer_add_text(pointer, *key == '~' ? "~0" : "~1");
        else
            buffer_add_char(pointer, *key);
    }
}

bool pointer_next(const char **pointer, struct buffer *key)
{
    const char *at = *pointer;
    if (*at != '/')
        return false;
    key->length = 0;
    buffer_add_text(key, "");
    for (at++; *at && *at != '/'; at++) {
        if (*at == '~' && at[1])
            buffer_add_char(key, *++at == '1' ? '/' : '~');
        else
            buffer_add_char(key, *at);
    }
    *pointer = at;
    return true;
}

json_object *pointer_step(json_object *value, const char *key)
{
    if (!json_is(value, array))
        return json_get(value, key);
    char *end;
    size_t index = strtoul(key, &end, 10);
    return *key && !*end ? json_at(value, index) : NULL;
}

json_object *pointer_find(json_object *root, const char *pointer)
{
    scoped(buffer) struct buffer key = { 0 };
    while (pointer_next(&pointer, &key))
        root = pointer_step(root, key.bytes);
    return *pointer ? NULL : root;
}
