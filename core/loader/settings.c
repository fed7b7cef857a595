#include "loader/settings.h"

#include "schema/pointer.h"

#define VARIABLE_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* A shorter value is no secret, and would be found all over a message. */
enum { SHORTEST_SECRET = 6, EXPANDED_LIMIT = 16 << 20 };

struct expansion {
    struct plugin *plugin;
    struct buffer pointer; /* to the setting in hand */
    size_t size;
    struct error *err;
};

/* `*at` is just past the `${`, and ends past the `}`. */
static int add_variable(struct expansion *expansion, const char **at, struct buffer *out)
{
    struct plugin *plugin = expansion->plugin;
    struct error *err = expansion->err;
    size_t length = strspn(*at, VARIABLE_LETTERS);
    if (!length || (*at)[length] != '}')
        return fail(err,
                    "`${` must start a variable, as in ${TOKEN}; write `$${` for the plain text");
    scoped(memory) char *name = text_format("%.*s", (int)length, *at);
    const char *value = getenv(name);
    if (!strings_contain(&plugin->grants.env, name))
        return fail(err,
                    "${%s} is not granted to this plugin; add %s to plugins.%s.env, or write "
                    "$${%s} for the plain text",
                    name, name, plugin->name, name);
    if (!value)
        return fail(err, "${%s} is granted in plugins.%s.env but is not set; export it", name,
                    plugin->name);
    if ((expansion->size += strlen(value)) > EXPANDED_LIMIT)
        return fail(err, "the variables in these settings come to over %d MiB; use fewer",
                    EXPANDED_LIMIT >> 20);
    if (strlen(value) >= SHORTEST_SECRET)
        json_set(plugin->secrets, name, value);
    buffer_add_text(out, value);
    *at += length + 1;
    return 0;
}

static int expand_text(struct expansion *expansion, json_object *text)
{
    scoped(buffer) struct buffer out = { 0 };
    for (const char *at = json_text(text), *end = at + json_text_length(text); at < end;) {
        if (text_starts(at, "$${")) {
            buffer_add_text(&out, "${");
            at += strlen("$${");
        } else if (text_starts(at, "${")) {
            at += strlen("${");
            if (add_variable(expansion, &at, &out) < 0)
                return -1;
        } else {
            buffer_add_char(&out, *at++);
        }
    }
    json_object_set_string_len(text, buffer_text(&out), (int)out.length);
    return 0;
}

static int expand(struct expansion *expansion, json_object *value)
{
    struct buffer *pointer = &expansion->pointer;
    size_t length = pointer->length;
    json_each(item, value) {
        buffer_printf(pointer, "/%zu", item_index);
        if (expand(expansion, item) < 0)
            return -1;
        buffer_set_length(pointer, length);
    }
    json_each_member(key, member, value) {
        pointer_add(pointer, key);
        if (expand(expansion, member) < 0)
            return -1;
        buffer_set_length(pointer, length);
    }
    return json_text(value) && strstr(json_text(value), "${") ? expand_text(expansion, value) : 0;
}

int settings_expand(struct plugin *plugin, const struct config *config, struct error *err)
{
    plugin->settings = json_copy(plugin->entry->settings) ?: json_object_new_object();
    plugin->secrets = json_object_new_object();
    struct expansion expansion = { .plugin = plugin, .err = err };
    pointer_add(&expansion.pointer, "plugins");
    pointer_add(&expansion.pointer, plugin->name);
    pointer_add(&expansion.pointer, "settings");
    int status = expand(&expansion, plugin->settings);
    scoped(memory) char *pointer = buffer_take(&expansion.pointer);
    if (plugin->entry->share.count || plugin->shared->count)
        json_set(plugin->settings, "shared", strings_to_json(plugin->shared));
    return status < 0 ? config_blame(config, pointer, err) : 0;
}

void settings_conceal(const struct plugin *plugin, const char *bytes, size_t length,
                      struct buffer *out)
{
    for (const char *end = bytes + length; bytes < end;) {
        const char *found = NULL;
        size_t longest = 0;
        json_each_member(name, value, plugin->secrets) {
            size_t size = json_text_length(value);
            if (size > longest && size <= (size_t)(end - bytes) &&
                memcmp(bytes, json_text(value), size) == 0)
                found = name, longest = size;
        }
        if (found)
            buffer_printf(out, "${%s}", found);
        else
            buffer_add_char(out, *bytes);
        bytes += longest ?: 1;
    }
}
