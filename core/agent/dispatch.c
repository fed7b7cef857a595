/* The one road that every tool call takes: validate, judge, approve, run, normalise, record. */
#include "agent/answer.h"
#include "agent/result.h"
#include "base/clock.h"
#include "base/text.h"
#include "schema/schema.h"

enum { ARGUMENTS_LIMIT = 16 << 20 };

static const struct tool *find_tool(const struct thread *thread, const char *name,
                                    struct error *err)
{
    const struct tool *tool =
        tools_find(&thread->offered, name) ?: tools_find(thread->callable, name);
    if (tool && tool->run)
        return tool;
    const struct tools *known = thread->conversation ? &thread->offered : thread->callable;
    scoped(buffer) struct buffer names = { 0 };
    for (size_t i = 0; i < known->count; i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", known->items[i]->name);
    error_set(err, FAULT_USAGE, "unknown tool `%.100s`; the tools are: %s", name,
              names.bytes ?: "none");
    return NULL;
}

/* C would stop reading there, and act on less than was judged and shown. */
static bool holds_nul(json_object *value)
{
    json_each(item, value)
        if (json_text(item) && holds_nul(item))
            return true;
    return json_text(value) && strlen(json_text(value)) != json_text_length(value);
}

/* A plugin takes an integer as an int64_t. */
static bool overflows(json_object *schema, json_object *value)
{
    if (!text_is(json_string(schema, "type"), "integer"))
        return false;
    return json_is(value, int) ? json_object_get_uint64(value) > INT64_MAX
                               : __builtin_fabs(json_object_get_double(value)) >= 0x1p63;
}

static int parse_arguments(json_object *request, json_object **arguments, struct error *err)
{
    const char *text = json_string(request, "arguments");
    if (json_has(request, "cut"))
        return fail_usage(err, "not run: the call was cut off at the output limit; send it again, "
                               "in smaller pieces");
    if (strlen(text) > ARGUMENTS_LIMIT)
        return fail_usage(err, "the arguments are over %d MiB; send less at once",
                          ARGUMENTS_LIMIT >> 20);
    *arguments =
        text_is_blank(text) ? json_object_new_object() : json_parse_object(text, strlen(text), err);
    return *arguments ? 0 : fail_usage(err, "the arguments must be one JSON object: %s", err->text);
}

static int validate(const struct call *call, struct error *err)
{
    struct mismatch mismatch;
    schema_fill(call->tool->schema, call->arguments);
    if (schema_check(call->tool->schema, call->arguments, &mismatch) < 0)
        return fail_usage(err, "bad arguments for %s: %s", call->tool->name, mismatch.text);
    json_each_member(name, value, call->arguments) {
        const char *expected = holds_nul(value) ? "text with no NUL character"
                               : overflows(json_dig(call->tool->schema, "properties", name), value)
                                   ? "an integer of at most 64 bits"
                                   : NULL;
        if (expected)
            return fail_usage(err, "bad arguments for %s: %s: expected %s", call->tool->name, name,
                              expected);
    }
    return 0;
}

static json_object *failure_of(const char *text)
{
    return json_make("ok", (bool)false, "error", text);
}

static json_object *run(struct thread *thread, const struct call *call)
{
    struct agent *agent = thread->agent;
    const char *outer_id = agent->call_id;
    agent->call_id = call->id;
    if (call->tool->effects & EFFECT_WRITE)
        verify_expect_change(agent);
    json_object *result = result_of(thread, call, call->tool->run);
    agent->call_id = outer_id;
    return result;
}

static json_object *approve_and_run(struct thread *thread, const struct call *call,
                                    enum fault *fault, struct error *err)
{
    if (answer_is_for(thread, call->tool))
        return run(thread, call);
    scoped(json) json_object *decision = approve(thread, call);
    if (thread_record(thread, json_object_get(decision), err) < 0)
        return NULL;
    if (!json_flag(decision, "allowed", false)) {
        *fault = FAULT_REFUSED;
        return failure_of(json_string(decision, "error"));
    }
    /* Were the call lost from the log, a resumed session could make it twice. */
    if (call->tool->effects & ~EFFECT_READ && session_sync(thread->agent->session, err) < 0)
        return NULL;
    return run(thread, call);
}

static json_object *files_changed(const struct call *call, json_object *result)
{
    scoped(json) json_object *paths = json_object_new_array();
    json_each_member(name, role, json_flag(result, "ok", false) ? call->tool->roles : NULL)
        if (text_is(json_text(role), "write") && json_string(call->arguments, name))
            json_push(paths, json_string(call->arguments, name));
    return json_count(paths) ? take(paths) : NULL;
}

json_object *dispatch(struct thread *thread, json_object *request, enum fault *fault,
                      struct error *err)
{
    const char *name = json_string(request, "name");
    struct error refusal;
    scoped(json) json_object *arguments = NULL;
    bool is_parsed = parse_arguments(request, &arguments, &refusal) == 0;
    struct call call = { json_string(request, "id"), find_tool(thread, name, &refusal), arguments };
    if (thread_record(thread,
                      json_make("type", "tool_call", "id", call.id, "name", name, "arguments",
                                json_copy(arguments)),
                      err) < 0)
        return NULL;

    double start = clock_now();
    bool is_valid = call.tool && is_parsed && validate(&call, &refusal) == 0;
    *fault = is_valid ? FAULT_FAILED : FAULT_USAGE;
    scoped(json) json_object *result =
        is_valid ? approve_and_run(thread, &call, fault, err) : failure_of(refusal.text);
    if (!result)
        return NULL;
    if (json_flag(result, "ok", false))
        *fault = FAULT_NONE;
    lapse_note_call(thread, request, result);

    json_object *event = json_make("type", "tool_result", "id", call.id, "name", name, "ms",
                                   (int64_t)((clock_now() - start) * 1000), "changed",
                                   is_valid ? files_changed(&call, result) : NULL);
    if (thread->agent->turn && json_has(event, "changed"))
        thread->agent->turn->has_changed = true;
    json_update(event, result);
    return thread_record(thread, event, err) < 0 ? NULL : take(result);
}

int agent_judge(struct agent *agent, const char *tool, const char *text, struct verdict *verdict,
                struct error *err)
{
    scoped(json) json_object *request = json_make("arguments", text), *arguments = NULL;
    struct call call = { .tool =
                             find_tool(&(struct thread){ .callable = &agent->tools }, tool, err) };
    if (!call.tool || parse_arguments(request, &arguments, err) < 0)
        return -1;
    call.arguments = arguments;
    if (validate(&call, err) < 0)
        return -1;
    *verdict = policy_judge(agent->policy, sandbox_view(agent->sandbox), call.tool, arguments);
    return 0;
}
