#include "api/tool.h"

static const char *const effect_names[] = { "read", "write", "exec", "network", "destructive" };

int effect_named(const char *name)
{
    for (size_t i = 0; i < countof(effect_names); i++)
        if (text_is(name, effect_names[i]))
            return 1 << i;
    return text_is(name, "none") ? 0 : -1;
}

int effects_parse(const char *list, unsigned *effects, struct error *err)
{
    scoped(memory) char *copy = text_copy(list);
    char *rest;
    *effects = 0;
    for (char *name = strtok_r(copy, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
        int effect = effect_named(name);
        if (effect < 0)
            return fail_usage(err,
                              "\"%s\" is not an effect; use none, or any of read, write, exec, "
                              "network and destructive",
                              name);
        *effects |= effect;
    }
    if (*effects & EFFECT_EXEC)
        *effects |= EFFECT_READ | EFFECT_WRITE;
    return 0;
}

json_object *effects_to_json(unsigned effects)
{
    json_object *names = json_object_new_array();
    for (size_t i = 0; i < countof(effect_names); i++)
        if (effects & 1u << i)
            json_push(names, effect_names[i]);
    return names;
}

const struct tool *tools_find(const struct tools *tools, const char *name)
{
    for (size_t i = 0; i < tools->count; i++)
        if (text_is(tools->items[i]->name, name))
            return tools->items[i];
    return NULL;
}

json_object *tool_describe(const struct tool *tool)
{
    return json_make("name", tool->name, "description", tool->description, "input_schema",
                     json_object_get(tool->schema), "effects", effects_to_json(tool->effects),
                     "plugin", tool->plugin);
}
