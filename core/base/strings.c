#include "base/strings.h"

void strings_add(struct strings *list, const char *text)
{
    if (text)
        append(list->items, list->count) = text_copy(text);
}

bool strings_contain(const struct strings *list, const char *text)
{
    each_string(item, *list)
        if (text_is(item, text))
            return true;
    return false;
}

struct strings strings_from_json(json_object *array)
{
    struct strings list = { 0 };
    json_each(item, array)
        strings_add(&list, json_text(item));
    return list;
}

json_object *strings_to_json(const struct strings *list)
{
    json_object *array = json_object_new_array();
    each_string(item, *list)
        json_push_texts(array, item);
    return array;
}

void drop_strings(struct strings *list)
{
    while (list->count)
        free(list->items[--list->count]);
    free(take(list->items));
}
