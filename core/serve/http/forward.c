/* The agent as a model, for any OpenAI client. A request brings its whole history, so it gets a
 * session that passes, unless it answers calls that such a session is waiting on. */
#include "base/text.h"
#include "serve/http/exchange.h"

#define MODEL_NAME "rein"

/* A call that goes to the client has the id SESSION-NUMBER, which fits OpenAI's 40 characters. */
enum { SESSION_ID_LENGTH = 32 };

struct client_tool {
    struct tool tool;
    json_object *declared;
    struct client_tool *next;
};

void drop_client_tools(struct client_tool **tools)
{
    while (*tools) {
        scoped(memory) struct client_tool *first = *tools;
        json_object_put(first->declared);
        *tools = first->next;
    }
}

static int add_tools(struct desk *desk, json_object *tools, struct error *err)
{
    json_each(entry, tools) {
        json_object *function = json_get(entry, "function");
        const struct tool *known = tools_find(&desk->agent->tools, json_string(function, "name"));
        if (known && !known->run)
            continue;
        if (!json_has(function, "parameters"))
            json_set(function, "parameters", json_make("type", "object"));
        struct client_tool *added = allocate(sizeof *added);
        json_object *declared = json_copy(function);
        *added = (struct client_tool){ { json_string(declared, "name"),
                                         json_string(declared, "description") ?: "", "client",
                                         .schema = json_get(declared, "parameters") },
                                       declared,
                                       desk->client_tools };
        desk->client_tools = added;
        if (agent_add_tool(desk->agent, &added->tool, err) < 0)
            return -1;
    }
    return 0;
}

static json_object *text_of(json_object *message)
{
    scoped(buffer) struct buffer text = { 0 };
    buffer_add_text(&text, json_string(message, "content") ?: "");
    json_each(part, json_get(message, "content"))
        buffer_printf(&text, "%s%s", text.length ? "\n" : "",
                      json_string(part, "text") ?: "[a part that is not text is left out]");
    return json_new_text(buffer_text(&text));
}

static bool is_from(json_object *message, const char *role)
{
    return text_is(json_string(message, "role"), role);
}

static json_object *event_of(json_object *message, const char *call_id)
{
    if (is_from(message, "tool"))
        return json_make("type", "tool_result", "id",
                         call_id ?: json_string(message, "tool_call_id"), "ok", (bool)true,
                         "stdout", text_of(message));
    json_object *event = json_make("type", json_string(message, "role"), "text", text_of(message));
    json_each(call, json_get(message, "tool_calls")) {
        json_object *function = json_get(call, "function");
        if (!call_index)
            json_set(event, "calls", json_object_new_array());
        json_push(json_get(event, "calls"),
                  json_make("id", json_string(call, "id"), "name", json_string(function, "name"),
                            "arguments", json_string(function, "arguments")));
    }
    return event;
}

/* Where the results at the end of the messages start. */
static size_t first_result(json_object *messages)
{
    size_t first = json_count(messages);
    while (first && is_from(json_at(messages, first - 1), "tool"))
        first--;
    return first;
}

static int import_results(struct desk *desk, json_object *messages, struct error *err)
{
    scoped(json) json_object *open = agent_open_calls(desk->agent);
    for (size_t i = first_result(messages); i < json_count(messages); i++) {
        const char *number = strrchr(json_string(json_at(messages, i), "tool_call_id") ?: "", '-');
        const char *id = number ? json_text(json_at(open, strtoul(number + 1, NULL, 10))) : NULL;
        if (!id)
            return fail_usage(err, "a `tool` message answers no call that is waiting");
        if (agent_import(desk->agent, event_of(json_at(messages, i), id), err) < 0)
            return -1;
    }
    return 0;
}

static bool is_instruction(json_object *message)
{
    return is_from(message, "system") || is_from(message, "developer");
}

static int import_history(struct desk *desk, json_object *messages, size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++)
        if (!is_instruction(json_at(messages, i)) &&
            agent_import(desk->agent, event_of(json_at(messages, i), NULL), err) < 0)
            return -1;
    return 0;
}

static void add_instructions(struct config *config, json_object *messages)
{
    json_each(message, messages) {
        scoped(json) json_object *text = is_instruction(message) ? text_of(message) : NULL;
        const char *earlier = json_string(config->settings, "instructions");
        scoped(memory) char *joined =
            text ? text_format("%s%s%s", earlier ?: "", earlier ? "\n\n" : "", json_text(text))
                 : NULL;
        if (joined)
            json_set(config->settings, "instructions", joined);
    }
}

static json_object *converse(struct desk *desk, json_object *request, struct error *err)
{
    json_object *messages = json_get(request, "messages");
    scoped(json) json_object *prompt =
        is_from(json_last(messages), "user") ? text_of(json_last(messages)) : NULL;
    if (!desk->agent)
        add_instructions(desk->config, messages);
    if (desk_wake(desk, true, err) < 0 || add_tools(desk, json_get(request, "tools"), err) < 0)
        return NULL;
    if ((json_flag(request, "resumes", false)
             ? import_results(desk, messages, err)
             : import_history(desk, messages, json_count(messages) - (prompt != NULL), err)) < 0)
        return NULL;
    struct task task = { .prompt = json_text(prompt),
                         .schema = json_dig(request, "response_format", "json_schema", "schema") };
    return agent_turn(desk->agent, &task);
}

static json_object *chat_job(struct desk *desk, json_object *request, struct error *err)
{
    desk->can_ask = false;
    json_object *end = converse(desk, request, err);
    desk->is_doomed = !json_has(end, "pending");
    return end;
}

/* ---- Responses ---- */

static json_object *message_of(const struct exchange *exchange, json_object *end, bool has_streamed)
{
    json_object *message =
        json_make("role", "assistant", "content", has_streamed ? NULL : json_string(end, "text"));
    json_each(call, json_get(end, "pending")) {
        scoped(memory) char *id = text_format("%s-%zu", exchange->desk->id, call_index);
        const char *arguments = json_string(call, "arguments");
        if (!call_index)
            json_set(message, "tool_calls", json_object_new_array());
        json_push(json_get(message, "tool_calls"),
                  json_make("index", call_index, "id", id, "type", "function", "function",
                            json_make("name", json_string(call, "name"), "arguments",
                                      text_is_blank(arguments) ? "{}" : arguments)));
    }
    return message;
}

/* Takes the message. `end` is NULL for a chunk before the last. */
static json_object *completion_of(const struct exchange *exchange, json_object *message,
                                  json_object *end)
{
    bool is_chunk = json_flag(exchange->json, "stream", false);
    const char *reason = !end                       ? NULL
                         : json_has(end, "pending") ? "tool_calls"
                         : json_has(end, "error")   ? "length"
                                                    : "stop";
    json_object *usage = json_get(end, "usage"),
                *choice = json_make("index", 0, is_chunk ? "delta" : "message", message);
    json_object_object_add(choice, "finish_reason", json_new_text(reason));
    int64_t output = json_int(usage, "output", 0);
    int64_t input = json_int(usage, "input", 0) + json_int(usage, "cache_read", 0) +
                    json_int(usage, "cache_write", 0);
    return json_make("id", exchange->desk->id, "object",
                     is_chunk ? "chat.completion.chunk" : "chat.completion", "created", time(NULL),
                     "model", MODEL_NAME, "choices", json_list_of(choice), "usage",
                     end ? json_make("prompt_tokens", input, "completion_tokens", output,
                                     "total_tokens", input + output)
                         : NULL);
}

static bool has_failed(json_object *end)
{
    return json_has(end, "error") && !text_is(json_string(end, "status"), "limit");
}

static void format_chunk(void *context, const struct told *told)
{
    struct exchange *exchange = context;
    scoped(json) json_object *event = json_parse_object(told->text, strlen(told->text),
                                                        &exchange->refusal),
                             *chunk = NULL;
    bool streams_text = !json_dig(exchange->json, "response_format", "json_schema");
    const char *text = json_has(event, "parent") || !streams_text ? NULL
                       : event_is(event, "text")                  ? json_string(event, "text")
                       : event_is(event, "assistant") && json_has(event, "calls") &&
                               !text_is_blank(json_string(event, "text"))
                           ? "\n\n"
                           : NULL;
    if (told->is_end && has_failed(event))
        chunk = json_make("error", json_make("message", json_string(event, "error")));
    else if (told->is_end)
        chunk = completion_of(exchange, message_of(exchange, event, streams_text), event);
    else if (text)
        chunk = completion_of(exchange, json_make("content", text), NULL);
    if (chunk)
        buffer_printf(&exchange->unsent, "data: %s\n\n%s", json_dump(chunk),
                      told->is_end ? "data: [DONE]\n\n" : "");
}

enum MHD_Result complete_chat(struct exchange *exchange)
{
    json_object *last = json_last(json_get(exchange->json, "messages"));
    if (!is_from(last, "user") && !is_from(last, "tool"))
        return respond_error(exchange, MHD_HTTP_BAD_REQUEST,
                             "the last message must be the user's or a tool's");
    const char *answered = json_string(last, "tool_call_id") ?: "";
    scoped(memory) char *id =
        strcspn(answered, "-") == SESSION_ID_LENGTH ? strndup(answered, SESSION_ID_LENGTH) : NULL;
    bool resumes = id && (exchange->desk = hub_find(exchange->hub, id, false, &exchange->refusal));
    json_set(exchange->json, "resumes", resumes);
    if ((!resumes && !exchange_hold(exchange, NULL, true)) ||
        !exchange_start(exchange, chat_job, exchange->json))
        return respond_refusal(exchange);
    if (json_flag(exchange->json, "stream", false)) {
        exchange->format = format_chunk;
        return respond_stream(exchange);
    }
    scoped(json) json_object *end = exchange_await(exchange);
    if (has_failed(end))
        return respond_error(exchange,
                             json_int(end, "exit", 0) == FAULT_USAGE ? MHD_HTTP_BAD_REQUEST
                                                                     : MHD_HTTP_BAD_GATEWAY,
                             "%s", json_string(end, "error"));
    return respond_json(exchange, MHD_HTTP_OK,
                        completion_of(exchange, message_of(exchange, end, false), end));
}

enum MHD_Result list_models(struct exchange *exchange)
{
    return respond_json(exchange, MHD_HTTP_OK,
                        json_make("object", "list", "data",
                                  json_list_of(json_make("id", MODEL_NAME, "object", "model",
                                                         "created", 0, "owned_by", "rein"))));
}
