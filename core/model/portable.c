#include <ctype.h>

#include "base/digest.h"
#include "base/image.h"
#include "base/text.h"
#include "model/api.h"

enum { NAME_LIMIT = 64, GRAMMAR_BOUND_LIMIT = 1000 };

static json_object *message_at(const struct run *run, size_t index)
{
    return json_at(run->request->messages, index);
}

void array_extend(json_object *to, json_object *from)
{
    json_each(item, from)
        json_push(to, json_object_get(item));
    json_object_put(from);
}

json_object *portable_native(const struct run *run, size_t index)
{
    json_object *message = message_at(run, index);
    bool holds = index >= run->request->unsigned_before &&
                 index >= run->concessions->reasoning_before &&
                 text_is(json_string(message, "model"), run->model->name);
    return holds ? json_dig(message, "native", run->model->api->name) : NULL;
}

static bool shows_images(const struct run *run, size_t index)
{
    return index >= run->concessions->images_before &&
           json_flag(run->model->settings, "vision", true);
}

json_object *portable_text(const struct run *run, size_t index)
{
    json_object *message = message_at(run, index);
    scoped(json) json_object *copy = json_copy(json_get(message, "text"));
    replace_nuls(copy, NULL);
    const char *text = json_text(copy);
    bool lacks_images = json_has(message, "images") && !shows_images(run, index);
    scoped(memory) char *whole =
        text_format("%s%s", text_is_blank(text) ? "[nothing]" : text,
                    lacks_images ? "\n[The image is left out: this model does not take it.]" : "");
    return json_new_text(whole);
}

json_object *portable_images(const struct run *run, size_t index, bool as_urls)
{
    json_object *images = json_object_new_array();
    json_each(image, shows_images(run, index) ? json_get(message_at(run, index), "images") : NULL) {
        scoped(memory) char *encoded = image_encode(run->request->image_folder, image, as_urls);
        if (encoded)
            json_push(images, json_make("mime", json_string(image, "mime"),
                                        as_urls ? "url" : "data", encoded));
    }
    return images;
}

json_object *portable_blocks(const struct run *run, size_t index)
{
    json_object *message = message_at(run, index), *calls = json_get(message, "calls");
    json_object *native = portable_native(run, index), *blocks = json_object_new_array();
    size_t next_call = 0;
    bool has_text = false;
    json_each(block, native) {
        const char *kind = json_string(block, "kind");
        bool is_text = text_is(kind, "text");
        if (text_is(kind, "call") && next_call < json_count(calls))
            json_push(blocks, json_make("kind", kind, "call",
                                        json_object_get(json_at(calls, next_call++))));
        else if (!text_is(kind, "call") && !(is_text && text_is_blank(json_string(block, "text"))))
            json_push(blocks, json_object_get(block));
        has_text |= is_text && !text_is_blank(json_string(block, "text"));
    }
    if (!has_text && (!json_count(calls) || !text_is_blank(json_string(message, "text"))))
        json_push(blocks, json_make("kind", "text", "text", portable_text(run, index)));
    while (next_call < json_count(calls))
        json_push(blocks,
                  json_make("kind", "call", "call", json_object_get(json_at(calls, next_call++))));
    return blocks;
}

static bool is_name_letter(char letter)
{
    return isascii(letter) && (isalnum(letter) || letter == '_' || letter == '-');
}

json_object *portable_id(const char *id, size_t limit, bool is_strict)
{
    bool fits = strlen(id) <= limit;
    for (const char *at = id; *at && is_strict; at++)
        fits &= is_name_letter(*at);
    scoped(memory) char *other =
        fits ? NULL : text_format("call_%.24s", sha256_of(id, strlen(id)).hex);
    return json_new_text(other ?: id);
}

json_object *portable_name(json_object *call)
{
    scoped(memory) char *name = strndup(json_string(call, "name"), NAME_LIMIT);
    for (char *at = name; *at; at++)
        if (!is_name_letter(*at))
            *at = '_';
    return json_new_text(*name ? name : "unnamed");
}

json_object *portable_arguments(json_object *call, bool as_text)
{
    const char *text = json_string(call, "arguments");
    scoped(json) json_object *parsed = json_parse_object(text, strlen(text), &(struct error){ 0 });
    if (as_text)
        return json_new_text(parsed ? text : "{}");
    if (!parsed)
        return json_object_new_object();
    json_object_object_del(parsed, ""); /* Bedrock refuses that key */
    return take(parsed);
}

static bool has_type(json_object *schema, const char *type)
{
    return text_is(json_string(schema, "type"), type) ||
           json_contains(json_get(schema, "type"), type);
}

/* What is dropped here is still checked before a call runs. */
static void drop_refused(const struct model *model, json_object *schema)
{
    static const char *const for_gemini[] = { "$schema", "additionalProperties", "const",
                                              "propertyNames" };
    static const char *const bounds[] = { "maxLength", "minLength", "maxItems", "minItems" };
    for (size_t i = 0; model_speaks(model, "gemini") && i < countof(for_gemini); i++)
        json_object_object_del(schema, for_gemini[i]);
    if (!model_speaks(model, "llamacpp"))
        return;
    json_object_object_del(schema, "pattern");
    for (size_t i = 0; i < countof(bounds); i++)
        if (json_int(schema, bounds[i], 0) > GRAMMAR_BOUND_LIMIT)
            json_object_object_del(schema, bounds[i]);
}

static void mend_schema(const struct model *model, json_object *schema)
{
    static const char *const maps[] = { "properties", "patternProperties", "$defs", "definitions" };
    static const char *const nested[] = { "items", "prefixItems", "additionalProperties",
                                          "anyOf", "oneOf",       "allOf" };
    json_each(item, schema)
        mend_schema(model, item);
    if (!json_is(schema, object))
        return;
    drop_refused(model, schema);
    if (has_type(schema, "object") && !json_has(schema, "properties"))
        json_set(schema, "properties", json_object_new_object());
    if (has_type(schema, "array") && !json_has(schema, "items"))
        json_set(schema, "items", json_object_new_object());
    for (size_t i = 0; i < countof(maps); i++)
        json_each_member(name, member, json_get(schema, maps[i]))
            mend_schema(model, member);
    for (size_t i = 0; i < countof(nested); i++)
        mend_schema(model, json_get(schema, nested[i]));
}

static json_object *portable_schema(const struct model *model, const struct tool *tool)
{
    static const char *const choices[] = { "anyOf", "oneOf", "allOf" };
    json_object *schema = json_copy(tool->schema);
    json_set(schema, "type", "object");
    for (size_t i = 0; i < countof(choices); i++) {
        /* No API takes these at the root, but the model should still learn of their parameters. */
        json_object *properties = json_get(schema, "properties");
        json_each(choice, json_get(schema, choices[i])) {
            if (!json_is(properties, object))
                json_set(schema, "properties", properties = json_object_new_object());
            json_update(properties, json_get(choice, "properties"));
        }
        json_object_object_del(schema, choices[i]);
    }
    mend_schema(model, schema);
    return schema;
}

json_object *portable_tools(const struct model *model, const struct request *request,
                            json_object *(*describe)(const struct tool *tool, json_object *schema))
{
    if (!request->tools || !request->tools->count)
        return NULL;
    json_object *tools = json_object_new_array();
    for (size_t i = 0; i < request->tools->count; i++)
        json_push(tools, describe(request->tools->items[i],
                                  portable_schema(model, request->tools->items[i])));
    return tools;
}
