#include "base/yaml.h"

#include <yaml.h>

#include "base/file.h"
#include "base/places.h"
#include "base/schema.h"

#define QUOTE_IT "put the value in quotes"

/* `places` mirrors the document. Each value has a list of these; its children mirror its own. */
enum { VALUE_PLACE, CHILDREN, KEY_PLACE };

struct reader {
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    const char *path, *bytes;
    size_t length;
    json_object *schema;
    struct error *err;
};

static void drop_reader(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    yaml_parser_delete(&reader->parser);
}

static json_object *pack_place(yaml_mark_t mark)
{
    return json_object_new_int64((int64_t)(mark.line + 1) << 32 | (mark.column + 1));
}

static struct place unpack_place(json_object *packed)
{
    int64_t both = json_object_get_int64(packed);
    return (struct place){ both >> 32, both & INT32_MAX };
}

static int blame_mark(struct reader *reader, yaml_mark_t mark)
{
    reader->err->fault = FAULT_USAGE;
    return fail_within(reader->err, "%s:%zu:%zu: ", reader->path, mark.line + 1, mark.column + 1);
}

#define refuse(reader, ...) \
    (fail((reader)->err, __VA_ARGS__), blame_mark(reader, (reader)->event.start_mark))

static int explain_syntax(struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    const char *problem = parser->problem ?: "out of memory", *context = parser->context ?: "";
    yaml_mark_t mark = parser->problem_mark;
    const char *cure = "check the indentation, quotes and brackets here and just above";
    if (parser->error == YAML_READER_ERROR) {
        mark = (yaml_mark_t){ 0 };
        for (size_t i = 0; i < parser->problem_offset && i < reader->length; i++) {
            mark.line += reader->bytes[i] == '\n';
            mark.column = reader->bytes[i] == '\n' ? 0 : mark.column + 1;
        }
        cure = "save the file as UTF-8 text";
    } else if (strstr(context, "alias") || strstr(context, "anchor") || strstr(context, "tag")) {
        problem = "YAML gives *, & and ! a meaning at the start of a value";
        mark = parser->context_mark;
        cure = QUOTE_IT;
    } else if (strstr(problem, "tab") || strstr(problem, "cannot start any token")) {
        cure = "indent with spaces, not tabs, and quote a value that starts with @, ` or %";
    } else if (strstr(problem, "mapping values are not allowed")) {
        cure = "check the indentation, or if \": \" is part of a value, " QUOTE_IT;
    } else if (strstr(context, "quoted scalar")) {
        mark = parser->context_mark;
        cure = "close the quotes, and use single ones around backslashes";
    }
    fail(reader->err, "%s; %s", problem, cure);
    return blame_mark(reader, mark);
}

static int advance(struct reader *reader)
{
    yaml_event_t *event = &reader->event;
    yaml_event_delete(event);
    if (!yaml_parser_parse(&reader->parser, event))
        return explain_syntax(reader);
    if (event->type == YAML_ALIAS_EVENT)
        return refuse(reader, "aliases are not supported; if the * is text, " QUOTE_IT);
    bool is_scalar = event->type == YAML_SCALAR_EVENT;
    /* These three start alike, with an anchor and a tag. */
    if (is_scalar || event->type == YAML_SEQUENCE_START_EVENT ||
        event->type == YAML_MAPPING_START_EVENT) {
        if (event->data.scalar.anchor)
            return refuse(reader, "anchors are not supported; if the & is text, " QUOTE_IT);
        if (event->data.scalar.tag)
            return refuse(reader, "tags are not supported; if the ! is text, " QUOTE_IT);
    }
    if (is_scalar && memchr(event->data.scalar.value, 0, event->data.scalar.length))
        return refuse(reader, "a value cannot hold a NUL character; remove it");
    return 0;
}

static bool is_among(const char *word, const char *spaced_words)
{
    char spaced[16];
    return !strchr(word, ' ') &&
           snprintf(spaced, sizeof spaced, " %s ", word) < (int)sizeof spaced &&
           strstr(spaced_words, spaced);
}

static json_object *read_number(const char *text)
{
    json_object *number = NULL;
    if (*text && !text[strspn(text, "0123456789.eE+-")])
        json_parse(text, strlen(text), &number, &(struct error){ 0 });
    return number;
}

static json_object *read_scalar(const struct reader *reader, json_object *schema)
{
    const char *text = (const char *)reader->event.data.scalar.value;
    if (reader->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return json_new_text(text);
    json_object *root = reader->schema;
    bool untyped = !schema_names_type(root, schema, NULL);
    bool may_be_text = untyped || schema_names_type(root, schema, "string");
    if (!*text || (is_among(text, " ~ null Null NULL ") &&
                   (untyped || !may_be_text || schema_names_type(root, schema, "null"))))
        return NULL;
    if (untyped || schema_names_type(root, schema, "boolean")) {
        if (is_among(text, may_be_text ? " true True TRUE " : " true True TRUE yes Yes on On "))
            return json_new_bool(true);
        if (is_among(text,
                     may_be_text ? " false False FALSE " : " false False FALSE no No off Off "))
            return json_new_bool(false);
    }
    bool may_be_number = untyped || schema_names_type(root, schema, "integer") ||
                         schema_names_type(root, schema, "number");
    return (may_be_number ? read_number(text) : NULL) ?: json_new_text(text);
}

struct node {
    json_object *value, *places;
};

static void drop_node(struct node *node)
{
    json_object_put(node->value);
    json_object_put(node->places);
}

static int read_node(struct reader *reader, json_object *schema, int depth, struct node *node);

static int read_item(struct reader *reader, json_object *schema, int depth, struct node *list)
{
    scoped(node) struct node item = { 0 };
    if (read_node(reader, schema_child(reader->schema, schema, NULL), depth, &item) < 0)
        return -1;
    json_push(list->value, take(item.value));
    json_push(json_at(list->places, CHILDREN), take(item.places));
    return 0;
}

static int read_member(struct reader *reader, json_object *schema, int depth, struct node *object)
{
    if (reader->event.type != YAML_SCALAR_EVENT)
        return refuse(reader, "a key must be plain text; if the brackets are text, " QUOTE_IT);
    scoped(memory) char *key = text_copy((const char *)reader->event.data.scalar.value);
    json_object *places = json_at(object->places, CHILDREN);
    if (text_is(key, "<<"))
        return refuse(reader, "merge keys (<<) are not supported; write the keys out");
    if (json_has(places, key))
        return refuse(reader, "duplicate key \"%s\", first at line %d; join the two", key,
                      unpack_place(json_at(json_get(places, key), KEY_PLACE)).line);

    yaml_mark_t key_mark = reader->event.start_mark;
    scoped(node) struct node member = { 0 };
    if (advance(reader) < 0 ||
        read_node(reader, schema_child(reader->schema, schema, key), depth, &member) < 0)
        return -1;
    json_object_array_put_idx(member.places, KEY_PLACE, pack_place(key_mark));
    json_object_object_add(object->value, key, take(member.value));
    json_object_object_add(places, key, take(member.places));
    return 0;
}

/* From the node's first event to its last. */
static int read_node(struct reader *reader, json_object *schema, int depth, struct node *node)
{
    node->places = json_list_of(pack_place(reader->event.start_mark));
    if (reader->event.type == YAML_SCALAR_EVENT) {
        node->value = read_scalar(reader, schema);
        return 0;
    }
    if (depth == YAML_DEPTH_LIMIT)
        return refuse(reader, "nested more than %d levels deep; flatten it", YAML_DEPTH_LIMIT);
    bool is_list = reader->event.type == YAML_SEQUENCE_START_EVENT;
    node->value = is_list ? json_object_new_array_ext(2) : json_object_new_object();
    json_push(node->places, is_list ? json_object_new_array_ext(2) : json_object_new_object());
    while (advance(reader) == 0) {
        if (reader->event.type == (is_list ? YAML_SEQUENCE_END_EVENT : YAML_MAPPING_END_EVENT))
            return 0;
        if ((is_list ? read_item : read_member)(reader, schema, depth + 1, node) < 0)
            break;
    }
    return -1;
}

static int read_stream(struct reader *reader, struct node *root)
{
    while (advance(reader) == 0) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return 0;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (advance(reader) < 0)
            break;
        if (reader->event.type == YAML_SCALAR_EVENT && !reader->event.data.scalar.length)
            continue; /* a lone --- */
        if (root->places)
            return refuse(reader, "a second document starts here; remove the --- above");
        if (read_node(reader, reader->schema, 0, root) < 0)
            break;
    }
    return -1;
}

/* The places of the value at `pointer`, or failing that of the closest value above it. */
static json_object *find_places(const struct document *document, const char *pointer, bool *exact)
{
    json_object *places = document->places;
    scoped(buffer) struct buffer key = { 0 };
    for (*exact = true; *exact && pointer_next(&pointer, &key);) {
        json_object *child = pointer_step(json_at(places, CHILDREN), key.bytes);
        *exact = child != NULL;
        places = child ?: places;
    }
    return places;
}

static int blame(const struct document *document, const char *pointer, size_t which,
                 struct error *err)
{
    bool exact;
    json_object *places = find_places(document, pointer, &exact);
    struct place place = unpack_place(json_at(places, which) ?: json_at(places, VALUE_PLACE));
    err->fault = FAULT_USAGE;
    return fail_within(err, "%s:%d:%d: ", document->path, place.line ?: 1, place.column ?: 1);
}

struct place document_place(const struct document *document, const char *pointer)
{
    bool exact;
    json_object *places = find_places(document, pointer, &exact);
    return unpack_place(exact ? json_at(places, VALUE_PLACE) : NULL);
}

int document_blame(const struct document *document, const char *pointer, struct error *err)
{
    return blame(document, pointer, VALUE_PLACE, err);
}

int document_parse(struct document *document, const char *path, const char *bytes, size_t length,
                   json_object *schema, struct error *err)
{
    *document = (struct document){ 0 };
    if (length > YAML_SIZE_LIMIT)
        return fail_usage(err, "%s is larger than the limit of %d KiB", path,
                          YAML_SIZE_LIMIT / 1024);
    scoped(reader) struct reader reader = {
        .path = path, .bytes = bytes, .length = length, .schema = schema, .err = err
    };
    if (!yaml_parser_initialize(&reader.parser))
        abort();
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)(bytes ?: ""), length);
    scoped(node) struct node root = { 0 };
    if (read_stream(&reader, &root) < 0)
        return -1;

    *document = (struct document){ text_copy(path), take(root.value) ?: json_object_new_object(),
                                   take(root.places) };
    struct mismatch mismatch;
    if (schema_check(schema, document->root, &mismatch) == 0)
        return 0;
    fail(err, "%s", mismatch.text);
    blame(document, mismatch.pointer, mismatch.in_key ? KEY_PLACE : VALUE_PLACE, err);
    drop_document(document);
    return -1;
}

int document_load(struct document *document, const char *path, json_object *schema,
                  struct error *err)
{
    *document = (struct document){ 0 };
    scoped(buffer) struct buffer text = { 0 };
    if (file_read(path, YAML_SIZE_LIMIT, &text, err) < 0)
        return fail_usage(err, "%s", err->text);
    return document_parse(document, path, text.bytes, text.length, schema, err);
}

void drop_document(struct document *document)
{
    free(document->path);
    json_object_put(document->root);
    json_object_put(document->places);
    *document = (struct document){ 0 };
}

json_object *shipped_schema(const char *name, struct error *err)
{
    scoped(memory) char *relative = text_format("share/rein/%s", name);
    scoped(memory) char *path = place_installed(relative);
    scoped(buffer) struct buffer text = { 0 };
    json_object *schema = NULL;
    if (file_read(path, YAML_SIZE_LIMIT, &text, err) < 0 ||
        !(schema = json_parse_object(text.bytes, text.length, err)))
        fail_usage(err, "%s; rein's own %s is needed, so install rein again", err->text, name);
    return schema;
}
