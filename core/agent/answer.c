#include "agent/answer.h"

#include "base/file.h"
#include "base/text.h"
#include "schema/schema.h"

#define TOOL_NAME "final_answer"

enum { SCHEMA_SIZE_LIMIT = 1 << 20 };

json_object *answer_schema_load(const char *path, struct error *err)
{
    scoped(buffer) struct buffer text = { 0 };
    if (file_read_text(path, SCHEMA_SIZE_LIMIT, &text, err) < 0) {
        err->fault = FAULT_USAGE;
        return NULL;
    }
    scoped(json) json_object *schema = json_parse_object(buffer_text(&text), text.length, err);
    if (!schema)
        error_set(err, FAULT_USAGE, "%s: %s; it must hold one JSON Schema object", path, err->text);
    else if (schema_vet(schema, err) < 0)
        return fail_within(err, "%s: ", path), NULL;
    return take(schema);
}

static int take_answer(const struct tool *tool, json_object *arguments, const struct sink *sink,
                       struct cancel *, struct error *)
{
    struct final_answer *answer = tool->context;
    json_object_put(answer->value);
    answer->value = json_object_get(answer->is_wrapped ? json_get(arguments, "answer") : arguments);
    answer->is_given = true;
    sink->write(sink->context, CHANNEL_STDOUT, "Accepted.", strlen("Accepted."));
    return 0;
}

/* Definitions move up to the new root; other references must follow the schema down. */
static void move_references(json_object *schema)
{
    const char *target = json_string(schema, "$ref") ?: "";
    if (*target == '#' && !text_starts(target, "#/$defs/") &&
        !text_starts(target, "#/definitions/")) {
        scoped(memory) char *moved = text_format("#/properties/answer%s", target + 1);
        json_set(schema, "$ref", moved);
    }
    json_each(item, schema)
        move_references(item);
    json_each_member(key, value, schema)
        move_references(value);
}

static json_object *wrap(json_object *schema)
{
    static const char *const rooted[] = { "$defs", "definitions", "$schema" };
    json_object *inner = json_copy(schema);
    move_references(inner);
    json_object *outer = json_make("type", "object", "properties", json_make("answer", inner),
                                   "required", json_list_of(json_new_text("answer")));
    for (size_t i = 0; i < countof(rooted) && json_is(inner, object); i++) {
        json_set(outer, rooted[i], json_object_get(json_get(inner, rooted[i])));
        json_object_object_del(inner, rooted[i]);
    }
    return outer;
}

void final_answer_start(struct final_answer *answer, json_object *schema)
{
    /* Providers refuse alternatives at the root of a tool's schema. */
    bool is_wrapped = !text_is(json_string(schema, "type"), "object") ||
                      json_has(schema, "anyOf") || json_has(schema, "oneOf") ||
                      json_has(schema, "allOf");
    *answer = (struct final_answer){
        .tool = { .name = TOOL_NAME,
                  .description =
                      "Give your final answer. You must call this once, last, to finish the task.",
                  .plugin = "agent",
                  .schema = is_wrapped ? wrap(schema) : json_object_get(schema),
                  .run = take_answer,
                  .context = answer },
        .is_wrapped = is_wrapped,
    };
}

void drop_final_answer(struct final_answer *answer)
{
    json_object_put(answer->tool.schema);
    json_object_put(answer->value);
}

bool answer_is_for(const struct thread *thread, const struct tool *tool)
{
    return thread->answer && tool == &thread->answer->tool;
}

int answer_settle(struct thread *thread, json_object *calls, struct error *err)
{
    struct final_answer *answer = thread->answer;
    if (answer->is_given) {
        answer->is_given = false; /* should verification fail, it must be given again */
        return 1;
    }
    bool has_missed = !json_count(calls);
    json_each(call, calls)
        has_missed |= text_is(json_string(call, "name"), TOOL_NAME);
    if (has_missed && ++answer->misses > agent_limit(thread->agent, "answer_retries"))
        return fail(err,
                    "the model gave no answer that fits the schema in %jd tries; simplify the "
                    "schema, or raise limits.answer_retries",
                    (intmax_t)answer->misses);
    if (json_count(calls))
        return 0;
    return thread_tell(thread, "schema", err,
                       "Give your answer by calling the tool " TOOL_NAME ".");
}
