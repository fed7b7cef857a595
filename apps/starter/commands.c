#include "starter/commands.h"

#include "base/file.h"
#include "schema/schema.h"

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

json_object *prompt_from_flags(const struct flags *flags, struct error *err)
{
    const char *path = flags_value(flags, "schema");
    json_object *schema = path ? answer_schema_load(path, err) : NULL;
    if (path && !schema)
        return NULL;
    return json_make("type", "prompt", "files", json_object_get(json_get(flags->given, "file")),
                     "schema", schema);
}

int begin_conversation(struct agent *agent, const char *model, struct error *err)
{
    return agent_do(agent, json_make("type", "begin", "model", model), NULL, err);
}

int add_inputs(struct agent *agent, const struct flags *flags, struct error *err)
{
    json_object *files = json_object_get(json_get(flags->given, "file"));
    return agent_do(agent, json_make("type", "inputs", "files", files), NULL, err);
}

json_object *call_tool(struct agent *agent, const char *tool, const char *arguments,
                       enum fault *fault)
{
    struct error err;
    scoped(json) json_object *outcome = NULL;
    if (agent_do(agent, json_make("type", "call", "tool", tool, "arguments", arguments), &outcome,
                 &err) < 0) {
        *fault = err.fault;
        return json_make("ok", (bool)false, "error", err.text);
    }
    *fault = (enum fault)json_int(outcome, "exit", FAULT_FAILED);
    return json_object_get(json_get(outcome, "result"));
}

int attach_shell(struct agent *agent, const char *line, bool has_network, struct error *err)
{
    /* Not repaired, since a shell command need not be UTF-8. */
    json_object *command = json_make("type", "attach", "network", has_network, "command",
                                     line ? json_object_new_string(line) : NULL);
    scoped(json) json_object *outcome = NULL;
    return agent_do(agent, command, &outcome, err) < 0 ? -1 : (int)json_int(outcome, "exit", 0);
}

bool send_answer(struct agent *agent, const char *call, const char *choice, const char *reason)
{
    return agent_send(agent,
                      json_make("type", "answer", "id", call, "choice", choice, "reason", reason),
                      &(struct error){ 0 }) == 0;
}
