#include "base/json.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>

enum { ONE_LINE = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE };

static const char *skip_digits(const char *at)
{
    return at + strspn(at, "0123456789");
}

/* Past the number at `start`, or NULL if JSON does not allow it or json-c would clamp it. */
static const char *skip_number(const char *start)
{
    const char *at = start + (*start == '-');
    if (!isdigit((unsigned char)*at) || (*at == '0' && isdigit((unsigned char)at[1])))
        return NULL;
    at = skip_digits(at);
    if (*at == '.')
        return isdigit((unsigned char)at[1]) ? at + strspn(at, "0123456789.eE+-") : NULL;
    if (*at == 'e' || *at == 'E')
        return at + strspn(at, "0123456789eE+-");
    errno = 0;
    (void)(*start == '-' ? (uint64_t)strtoll(start, NULL, 10) : strtoull(start, NULL, 10));
    return errno ? NULL : at;
}

/* Past the string whose quote is at `at`, or NULL if it is a key that a NUL would cut short. */
static const char *skip_string(const char *at)
{
    bool has_nul = false;
    for (at++; *(at += strcspn(at, "\"\\")) == '\\'; at += 2)
        has_nul |= text_starts(at, "\\u0000");
    at++;
    return has_nul && at[strspn(at, " \t\r\n")] == ':' ? NULL : at;
}

/* What json-c's strict mode lets through in text that it has parsed, or NULL. Raw control
 * characters in strings stay allowed: small models send them, and they mean only one thing. */
static const char *find_leniency(const char *at)
{
    while (*(at += strcspn(at, "\"'-0123456789NnIi"))) {
        if (*at == '"') {
            if (!(at = skip_string(at)))
                return "a key holds a NUL character";
        } else if (*at == '\'') {
            return "strings need double quotes";
        } else if (text_starts(at, "null")) {
            at += 4;
        } else if (!(at = skip_number(at))) {
            return "a number is malformed or beyond 64 bits";
        }
    }
    return NULL;
}

static int parse(const char *text, size_t length, int depth_limit, json_object **out,
                 struct error *err)
{
    *out = NULL;
    scoped(buffer) struct buffer clean = { 0 };
    utf8_repair(&clean, text, length);
    if (clean.length >= INT_MAX)
        return fail(err, "not valid JSON: it is longer than 2 GB");

    struct json_tokener *tokener = json_tokener_new_ex(depth_limit);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    scoped(json) json_object *value = json_tokener_parse_ex(tokener, clean.bytes, clean.length + 1);
    enum json_tokener_error status = json_tokener_get_error(tokener);
    size_t end = json_tokener_get_parse_end(tokener);
    json_tokener_free(tokener);

    if (status != json_tokener_success)
        return fail(err, "not valid JSON: %s at byte %zu", json_tokener_error_desc(status), end);
    if (end < clean.length)
        return fail(err, "not valid JSON: unexpected character at byte %zu", end);
    const char *leniency = find_leniency(clean.bytes);
    if (leniency)
        return fail(err, "not valid JSON: %s", leniency);
    *out = take(value);
    return 0;
}

static json_object *parse_object(const char *text, size_t length, int depth_limit,
                                 struct error *err)
{
    scoped(json) json_object *value = NULL;
    if (parse(text, length, depth_limit, &value, err) < 0)
        return NULL;
    if (!json_is(value, object))
        return fail(err, "expected a JSON object, as in {\"name\": \"value\"}"), NULL;
    return take(value);
}

int json_parse(const char *text, size_t length, json_object **out, struct error *err)
{
    return parse(text, length, JSON_DEPTH_LIMIT, out, err);
}

json_object *json_parse_object(const char *text, size_t length, struct error *err)
{
    return parse_object(text, length, JSON_DEPTH_LIMIT, err);
}

json_object *json_parse_record(const char *text, size_t length, struct error *err)
{
    return parse_object(text, length, 2 * JSON_DEPTH_LIMIT, err);
}

json_object *json_number_in(const char *text)
{
    json_object *number = NULL;
    if (!text[strspn(text, "0123456789.eE+-")])
        json_parse(text, strlen(text), &number, &(struct error){ 0 });
    return number;
}

json_object *json_literal(const char *text)
{
    json_object *value = json_tokener_parse(text);
    if (!value)
        abort();
    return value;
}

const char *json_dump(json_object *value)
{
    return json_object_to_json_string_ext(value, ONE_LINE);
}

const char *json_pretty(json_object *value)
{
    return json_object_to_json_string_ext(value, ONE_LINE | JSON_C_TO_STRING_PRETTY |
                                                     JSON_C_TO_STRING_SPACED);
}

void json_write(struct buffer *out, json_object *value)
{
    size_t length;
    const char *text = json_object_to_json_string_length(value, ONE_LINE, &length);
    buffer_add(out, text, length);
}

json_object *json_copy(json_object *value)
{
    json_object *copy = NULL;
    if (value && json_object_deep_copy(value, &copy, NULL) < 0)
        abort();
    return copy;
}

bool json_is_number(json_object *value)
{
    return json_is(value, int) || json_is(value, double);
}

bool json_has(json_object *object, const char *key)
{
    return json_object_object_get_ex(object, key, NULL);
}

json_object *json_get(json_object *object, const char *key)
{
    return json_object_object_get(object, key);
}

json_object *json_follow(json_object *object, const char *const *keys)
{
    while (*keys)
        object = json_get(object, *keys++);
    return object;
}

const char *json_text(json_object *value)
{
    return json_is(value, string) ? json_object_get_string(value) : NULL;
}

size_t json_text_length(json_object *value)
{
    return json_object_get_string_len(value);
}

const char *json_string(json_object *object, const char *key)
{
    return json_text(json_get(object, key));
}

int64_t json_int(json_object *object, const char *key, int64_t fallback)
{
    json_object *value = json_get(object, key);
    return json_is_number(value) ? json_object_get_int64(value) : fallback;
}

double json_number(json_object *object, const char *key, double fallback)
{
    json_object *value = json_get(object, key);
    return json_is_number(value) ? json_object_get_double(value) : fallback;
}

bool json_flag(json_object *object, const char *key, bool fallback)
{
    json_object *value = json_get(object, key);
    return json_is(value, boolean) ? json_object_get_boolean(value) : fallback;
}

size_t json_count(json_object *array)
{
    return json_is(array, array) ? json_object_array_length(array) : 0;
}

json_object *json_at(json_object *array, size_t index)
{
    return index < json_count(array) ? json_object_array_get_idx(array, index) : NULL;
}

json_object *json_last(json_object *array)
{
    return json_at(array, json_count(array) - 1);
}

bool json_contains(json_object *array, const char *text)
{
    json_each(item, array)
        if (text_is(json_text(item), text))
            return true;
    return false;
}

struct lh_entry *json_first_member(json_object *object)
{
    return json_is(object, object) ? lh_table_head(json_object_get_object(object)) : NULL;
}

json_object *json_new_bytes(const char *bytes, size_t length)
{
    scoped(buffer) struct buffer clean = { 0 };
    utf8_repair(&clean, bytes, length);
    return json_object_new_string_len(clean.bytes, clean.length);
}

json_object *json_new_text(const char *text)
{
    return text ? json_new_bytes(text, strlen(text)) : NULL;
}

json_object *json_new_number(double number)
{
    if (!isfinite(number))
        return NULL;
    char text[32];
    snprintf(text, sizeof text, "%.15g", number);
    return json_object_new_double_s(number, text);
}

void json_put(json_object *object, const char *key, json_object *value)
{
    if (value)
        json_object_object_add(object, key, value);
    else
        json_object_object_del(object, key);
}

json_object *json_from_members(const struct json_member *members)
{
    json_object *object = json_object_new_object();
    for (; members->key; members++)
        json_put(object, members->key, members->value);
    return object;
}

json_object *json_list_of(json_object *item)
{
    json_object *list = json_object_new_array_ext(1);
    json_object_array_add(list, item);
    return list;
}

void json_update(json_object *object, json_object *from)
{
    json_each_member(key, value, from)
        json_object_object_add(object, key, json_object_get(value));
}

void json_push_list(json_object *array, const char *const *texts)
{
    for (; texts && *texts; texts++)
        json_push(array, json_object_new_string(*texts));
}

const char **json_to_list(json_object *array)
{
    const char **texts = allocate((json_count(array) + 1) * sizeof *texts);
    json_each(item, array)
        texts[item_index] = json_text(item);
    return texts;
}

void json_replace_nuls(json_object *value, const char *with)
{
    json_each(item, value)
        json_replace_nuls(item, with);
    json_each_member(name, member, value)
        json_replace_nuls(member, with);
    const char *text = json_text(value);
    if (!text || strlen(text) == json_text_length(value))
        return;
    scoped(buffer) struct buffer whole = { 0 };
    for (const char *at = text; at <= text + json_text_length(value); at += strlen(at) + 1)
        buffer_printf(&whole, "%s%s", at == text ? "" : with, at);
    json_object_set_string(value, whole.bytes);
}
