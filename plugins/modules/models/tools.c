/* Tools' schemas in forms that servers accept. A call is still checked against the tool's own
 * schema, so nothing that is dropped here goes unchecked. */
#include "base/digest.h"
#include "models/api.h"
#include "schema/schema.h"

enum {
    KEY_LIMIT = 64,
    ALIAS_STEM_LIMIT = 48,
    INLINE_LIMIT = 256 << 10, /* bytes that references may add to one schema */
    INLINE_DEPTH_LIMIT = 32,
};

/* ---- Aliases for the names of properties that Claude refuses ---- */

static const char key_letters[] = NAME_LETTERS ".";

/* NULL if the key needs none. The hash keeps an alias apart from every other key. */
static char *alias_of(const char *key)
{
    size_t length = strspn(key, key_letters);
    if (length && length <= KEY_LIMIT && !key[length])
        return NULL;
    scoped(buffer) struct buffer stem = { 0 };
    for (const char *at = key; *at && stem.length < ALIAS_STEM_LIMIT; at++)
        if (strchr(key_letters, *at) || !text_ends(buffer_text(&stem), "_"))
            buffer_add_char(&stem, strchr(key_letters, *at) ? *at : '_');
    return text_format("%s_%.8s", buffer_text(&stem), sha256_of(key, strlen(key)).hex);
}

static void gather_aliases(json_object *aliases, json_object *schema, bool back)
{
    json_each_member(key, property, json_get(schema, "properties")) {
        scoped(memory) char *alias = alias_of(key);
        if (alias)
            json_set(aliases, back ? alias : key, back ? key : alias);
    }
    json_each(item, schema)
        gather_aliases(aliases, item, back);
    json_each_member(key, member, schema)
        gather_aliases(aliases, member, back);
}

/* Each name to its alias, or with `back`, each alias to its name. */
static json_object *aliases_for(const struct client *client, const struct tool *tool, bool back)
{
    json_object *aliases = json_object_new_object();
    /* A gateway's name or a profile's ARN may hide that the model is Claude. */
    if (tool && (client->family->is_claude || client->api->serves_claude))
        gather_aliases(aliases, tool->schema, back);
    return aliases;
}

/* Keeps the members' order. */
static void rename_members(json_object *object, json_object *names)
{
    if (!json_object_object_length(names))
        return;
    scoped(json) json_object *members = json_object_new_object();
    json_update(members, object);
    json_each_member(key, value, members)
        json_object_object_del(object, key);
    json_each_member(key, value, members)
        json_object_object_add(object, json_string(names, key) ?: key, json_object_get(value));
}

static void rename_throughout(json_object *value, json_object *names)
{
    rename_members(value, names);
    json_each(item, value)
        rename_throughout(item, names);
    json_each_member(key, member, value)
        rename_throughout(member, names);
}

bool portable_rename(const struct client *client, const struct request *request, json_object *call,
                     json_object *arguments, bool back)
{
    scoped(json) json_object *names = aliases_for(
        client, request->tools ? tools_find(request->tools, json_string(call, "name")) : NULL,
        back);
    rename_throughout(arguments, names);
    return json_object_object_length(names);
}

/* ---- Schemas ---- */

struct mending {
    const struct dialect *dialect;
    json_object *aliases;
    json_object *original; /* what references point into */
    json_object *sent;     /* a reference stays if the server will find it in this */
    json_object *open[INLINE_DEPTH_LIMIT]; /* the referents that are being written out */
    size_t depth, added;
};

static void remark(json_object *schema, const char *words, json_object *value)
{
    const char *before = json_string(schema, "description");
    scoped(memory) char *text =
        text_format("%s%s%s %s.", before ?: "", before ? " " : "", words, json_dump(value));
    json_set(schema, "description", text);
}

static void move_member(json_object *schema, const char *from, const char *to)
{
    json_set(schema, to, json_object_get(json_get(schema, from)));
    json_object_object_del(schema, from);
}

static void use_aliases(json_object *schema, json_object *aliases)
{
    json_each_member(key, property, json_get(schema, "properties"))
        if (json_has(aliases, key) && json_is(property, object)) {
            scoped(json) json_object *name = json_new_text(key);
            remark(property, "Stands for", name);
        }
    rename_members(json_get(schema, "properties"), aliases);
    json_each(name, json_get(schema, "required"))
        if (json_text(name) && json_has(aliases, json_text(name)))
            json_object_set_string(name, json_string(aliases, json_text(name)));
}

/* Claude checks schemas against draft 2020-12, and the others read that draft too. */
static void update_draft(json_object *schema)
{
    static const char *const bounds[][2] = { { "minimum", "exclusiveMinimum" },
                                             { "maximum", "exclusiveMaximum" } };
    json_object_object_del(schema, "$schema");
    json_object_object_del(schema, "$id");
    if (json_is(json_get(schema, "required"), boolean))
        json_object_object_del(schema, "required");
    if (json_is(json_get(schema, "items"), array)) {
        move_member(schema, "items", "prefixItems");
        move_member(schema, "additionalItems", "items");
    }
    for (size_t i = 0; i < countof(bounds); i++)
        if (json_flag(schema, bounds[i][1], false))
            move_member(schema, bounds[i][0], bounds[i][1]);
        else if (json_is(json_get(schema, bounds[i][1]), boolean))
            json_object_object_del(schema, bounds[i][1]);
}

/* Gemini's `enum` holds only strings. */
static void replace_const(json_object *schema)
{
    json_object *value = json_get(schema, "const");
    if (json_text(value)) {
        json_set(schema, "type", "string");
        json_set(schema, "enum", json_list_of(json_object_get(value)));
    } else {
        remark(schema, "Must be", value);
    }
    json_object_object_del(schema, "const");
}

static void follow_dialect(json_object *schema, const struct dialect *dialect)
{
    static const char *const bounds[] = { "maxLength", "minLength", "maxItems", "minItems" };
    for (const char *const *keyword = dialect->refused_keywords; *keyword; keyword++)
        json_object_object_del(schema, *keyword);
    for (size_t i = 0; dialect->bound_limit && i < countof(bounds); i++)
        if (json_int(schema, bounds[i], 0) > dialect->bound_limit)
            json_object_object_del(schema, bounds[i]);
    if (dialect->lacks_const && json_has(schema, "const"))
        replace_const(schema);
    if (dialect->lacks_one_of && json_has(schema, "oneOf"))
        move_member(schema, "oneOf", "anyOf");
    if (dialect->lacks_refs) {
        json_object_object_del(schema, "$defs");
        json_object_object_del(schema, "definitions");
    }
}

static void add_missing(json_object *schema, json_object *from)
{
    json_each_member(key, value, from)
        if (!json_has(schema, key))
            json_object_object_add(schema, key, json_copy(value));
}

/* Put a referent in the place of its reference. One inside itself or past the limits leaves only
 * its type. */
static void write_out(struct mending *mending, json_object *schema)
{
    json_object *referent = schema_referent(mending->original, schema);
    json_object_object_del(schema, "$ref");
    bool fits = mending->depth < INLINE_DEPTH_LIMIT && mending->added < INLINE_LIMIT;
    for (size_t i = 0; i < mending->depth; i++)
        fits &= mending->open[i] != referent;
    if (fits) {
        mending->open[mending->depth++] = referent;
        mending->added += strlen(json_dump(referent));
        add_missing(schema, referent);
    } else if (!json_has(schema, "type")) {
        json_set(schema, "type", json_copy(json_get(referent, "type")));
    }
}

static void resolve(struct mending *mending, json_object *schema)
{
    /* Older drafts wrap a reference thus to give it a description. */
    if (mending->dialect->lacks_refs && json_count(json_get(schema, "allOf")) == 1) {
        scoped(json) json_object *only = json_object_get(json_last(json_get(schema, "allOf")));
        json_object_object_del(schema, "allOf");
        add_missing(schema, only);
    }
    while (schema_referent(mending->original, schema) && !schema_referent(mending->sent, schema))
        write_out(mending, schema);
}

static bool has_type(json_object *schema, const char *type)
{
    return text_is(json_string(schema, "type"), type) ||
           json_contains(json_get(schema, "type"), type);
}

static void mend(struct mending *mending, json_object *schema)
{
    static const char *const maps[] = { "properties", "patternProperties", "dependentSchemas",
                                        "$defs", "definitions" };
    static const char *const nested[] = { "items",    "prefixItems", "additionalProperties",
                                          "contains", "anyOf",       "oneOf",
                                          "allOf",    "not",         "if",
                                          "then",     "else",        "propertyNames" };
    json_each(item, schema)
        mend(mending, item);
    if (!json_is(schema, object))
        return;
    size_t depth = mending->depth;
    resolve(mending, schema);
    update_draft(schema);
    follow_dialect(schema, mending->dialect);
    if (has_type(schema, "object") && !json_has(schema, "properties"))
        json_set(schema, "properties", json_object_new_object());
    if (has_type(schema, "array") && !json_has(schema, "items"))
        json_set(schema, "items", json_object_new_object());
    for (size_t i = 0; i < countof(maps); i++)
        json_each_member(name, member, json_get(schema, maps[i]))
            mend(mending, member);
    for (size_t i = 0; i < countof(nested); i++)
        mend(mending, json_get(schema, nested[i]));
    use_aliases(schema, mending->aliases);
    mending->depth = depth;
}

/* No API takes alternatives at the root, but the model should still learn of their parameters. */
static void flatten_root(json_object *schema)
{
    static const char *const choices[] = { "anyOf", "oneOf", "allOf" };
    if (!json_is(json_get(schema, "properties"), object))
        json_set(schema, "properties", json_object_new_object());
    for (size_t i = 0; i < countof(choices); i++) {
        json_each(choice, json_get(schema, choices[i])) {
            json_object *form =
                json_has(choice, "properties") ? choice : schema_referent(schema, choice);
            scoped(json) json_object *properties = json_copy(json_get(form, "properties"));
            json_update(json_get(schema, "properties"), properties);
        }
        json_object_object_del(schema, choices[i]);
    }
}

static json_object *mended(const struct client *client, const struct tool *tool, json_object *sent)
{
    scoped(json) json_object *aliases = aliases_for(client, tool, false);
    json_object *schema = json_copy(tool->schema);
    mend(&(struct mending){ client->dialect, aliases, tool->schema, sent, .depth = 0 }, schema);
    json_set(schema, "type", "object");
    flatten_root(schema);
    return schema;
}

json_object *portable_tools(const struct client *client, const struct request *request,
                            json_object *(*describe)(const struct tool *tool, json_object *schema))
{
    if (!request->tools || !request->tools->count)
        return NULL;
    json_object *tools = json_object_new_array();
    for (size_t i = 0; i < request->tools->count; i++) {
        const struct tool *tool = request->tools->items[i];
        /* Mending moves some referents, and a first try shows which. */
        scoped(json) json_object *trial =
            client->dialect->lacks_refs ? NULL : mended(client, tool, tool->schema);
        json_push(tools, describe(tool, mended(client, tool, trial)));
    }
    return tools;
}
