/* All JSON is read and written here, because json-c alone is lenient, coerces and aborts.
 *
 * As in json-c, `null` is a NULL pointer. Getters take any value, NULL too, and never coerce.
 * Every string made here is valid UTF-8. A tree belongs to one thread: writing it changes it. */
#pragma once
#include <json-c/json.h>

#include "base/error.h"
#include "base/text.h"

enum { JSON_DEPTH_LIMIT = 128 };

static inline void drop_json(json_object **value)
{
    json_object_put(*value);
}

/* Parse exactly one value. Bytes that are not UTF-8 become U+FFFD. */
int json_parse(const char *text, size_t length, json_object **out, struct error *err);

/* Likewise, where anything but an object is an error. */
json_object *json_parse_object(const char *text, size_t length, struct error *err);

/* Likewise for what rein wrote itself: a line of a log, a result or a frame. It wraps values that
 * may each be at the depth limit already, so it may be twice as deep. */
json_object *json_parse_record(const char *text, size_t length, struct error *err);

/* The number that the whole text spells, or NULL. */
json_object *json_number_in(const char *text);

/* For JSON written in the source, which must parse. */
json_object *json_literal(const char *text);

/* The value as one line, or indented. Borrowed until the value is written again or freed. */
const char *json_dump(json_object *value);
const char *json_pretty(json_object *value);

/* Add the value as one line. */
void json_write(struct buffer *out, json_object *value);

json_object *json_copy(json_object *value);

/* ---- Reading. Results are borrowed. A missing or mistyped member gives NULL or the fallback. */

#define json_is(value, kind) json_object_is_type(value, json_type_##kind)
bool json_is_number(json_object *value);
bool json_has(json_object *object, const char *key);
json_object *json_get(json_object *object, const char *key);

/* Follow keys: json_dig(reply, "usage", "input"). */
#define json_dig(object, ...) json_follow(object, (const char *const[]){ __VA_ARGS__, NULL })
json_object *json_follow(json_object *object, const char *const *keys);

/* The value itself as a string; its length, since it may hold NULs. */
const char *json_text(json_object *value);
size_t json_text_length(json_object *value);

const char *json_string(json_object *object, const char *key);
int64_t json_int(json_object *object, const char *key, int64_t fallback);
double json_number(json_object *object, const char *key, double fallback);
bool json_flag(json_object *object, const char *key, bool fallback);

/* An array's length and items. */
size_t json_count(json_object *array);
json_object *json_at(json_object *array, size_t index);
json_object *json_last(json_object *array);
bool json_contains(json_object *array, const char *text);

/* Loops that run no times over a value of another type. */
#define json_each(item, array)                                                                  \
    for (json_object * item, *item##_list = (array), **item##_once = &item; item##_once;        \
         item##_once = NULL)                                                                    \
        for (size_t item##_index = 0;                                                           \
             item = json_at(item##_list, item##_index), item##_index < json_count(item##_list); \
             item##_index++)

#define json_each_member(key, value, object)                                                   \
    for (struct lh_entry *key##_entry = json_first_member(object); key##_entry;                \
         key##_entry = NULL)                                                                   \
        for (const char *key __attribute__((unused)); key##_entry; key##_entry = NULL)         \
            for (json_object * value __attribute__((unused));                                  \
                 key##_entry && (key = key##_entry->k, value = lh_entry_v(key##_entry), true); \
                 key##_entry = key##_entry->next)
struct lh_entry *json_first_member(json_object *object);

/* ---- Building. */

/* NULL for NULL. */
json_object *json_new_text(const char *text);
json_object *json_new_bytes(const char *bytes, size_t length);
json_object *json_new_number(double number);

static inline json_object *json_same(json_object *value)
{
    return value;
}

/* A C string, bool, integer or double as JSON; a json_object is taken as it is. C's `true` and
 * comparisons are ints, so cast them: (bool)true. */
// clang-format off
#define json_of(value) _Generic((value),                                    \
    json_object *: json_same, char *: json_new_text, const char *: json_new_text, \
    bool: json_new_bool, double: json_new_number, default: json_object_new_int64)(value)
// clang-format on

static inline json_object *json_new_bool(bool value)
{
    return json_object_new_boolean(value);
}

/* Set a member, or add an item, to json_of(value). Setting NULL leaves the member out. */
#define json_set(object, key, value) json_put(object, key, json_of(value))
#define json_push(array, value) json_object_array_add(array, json_of(value))
void json_put(json_object *object, const char *key, json_object *value);

/* A new object from up to eight members, as if by json_set: json_make("type", "text", "n", 2). */
#define json_make(...) \
    json_from_members((const struct json_member[]){ JSON_MEMBERS_1(__VA_ARGS__){ NULL, NULL } })
struct json_member {
    const char *key;
    json_object *value;
};
json_object *json_from_members(const struct json_member *members);
// clang-format off
#define JSON_MEMBERS_1(k, v, ...) { k, json_of(v) }, __VA_OPT__(JSON_MEMBERS_2(__VA_ARGS__))
#define JSON_MEMBERS_2(k, v, ...) { k, json_of(v) }, __VA_OPT__(JSON_MEMBERS_3(__VA_ARGS__))
#define JSON_MEMBERS_3(k, v, ...) { k, json_of(v) }, __VA_OPT__(JSON_MEMBERS_4(__VA_ARGS__))
#define JSON_MEMBERS_4(k, v, ...) { k, json_of(v) }, __VA_OPT__(JSON_MEMBERS_5(__VA_ARGS__))
#define JSON_MEMBERS_5(k, v, ...) { k, json_of(v) }, __VA_OPT__(JSON_MEMBERS_6(__VA_ARGS__))
#define JSON_MEMBERS_6(k, v, ...) { k, json_of(v) }, __VA_OPT__(JSON_MEMBERS_7(__VA_ARGS__))
#define JSON_MEMBERS_7(k, v, ...) { k, json_of(v) }, __VA_OPT__(JSON_MEMBERS_8(__VA_ARGS__))
#define JSON_MEMBERS_8(k, v) { k, json_of(v) },
// clang-format on

/* Add strings byte for byte, as paths and a program's arguments need. */
#define json_push_texts(array, ...) \
    json_push_list(array, (const char *const[]){ __VA_ARGS__, NULL })
void json_push_list(json_object *array, const char *const *texts);

/* An array's strings, ending in NULL. Free the list but not the strings. */
const char **json_to_list(json_object *array);

/* A new array that takes its one item. */
json_object *json_list_of(json_object *item);

/* Set every member of `from` in `object`, sharing the values. */
void json_update(json_object *object, json_object *from);

/* Replace each NUL in the value's strings, since it would end a C string. */
void json_replace_nuls(json_object *value, const char *with);
