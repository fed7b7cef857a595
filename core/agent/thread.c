#include "agent/thread.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/text.h"

static void forward(void *context, json_object *event)
{
    const struct thread *thread = context;
    json_set(event, "parent", thread->parent);
    event_emit(&thread->agent->front.listener, json_object_get(event));
}

void thread_start(struct thread *thread, struct agent *agent, const char *parent)
{
    *thread = (struct thread){
        .agent = agent, .listener = { forward, thread }, .parent = parent, .callable = &agent->tools
    };
}

void drop_thread(struct thread *thread)
{
    if (thread->conversation)
        drop_conversation(thread->conversation);
    free(thread->conversation);
    drop_model(&thread->model);
    drop_buffer(&thread->text);
    json_object_put(thread->pending);
    free(thread->system);
    free(thread->offered.items);
    drop_lapses(&thread->lapses);
}

char *thread_offer(struct thread *thread, const struct tools *tools, const struct tool *extra)
{
    scoped(buffer) struct buffer prefix = { 0 };
    buffer_add_text(&prefix, thread->system);
    thread->offered.count = 0;
    for (size_t i = 0; i < tools->count + (extra != NULL); i++) {
        const struct tool *tool = i < tools->count ? tools->items[i] : extra;
        append(thread->offered.items, thread->offered.count) = tool;
        buffer_printf(&prefix, "\n%s\n%s\n%s", tool->name, tool->description,
                      json_dump(tool->schema));
    }
    thread->prefix_size = prefix.length;
    return text_format("%.16s", sha256_of(prefix.bytes, prefix.length).hex);
}

int thread_record(struct thread *thread, json_object *given, struct error *err)
{
    scoped(json) json_object *event = given;
    struct agent *agent = thread->agent;
    /* A subagent folds a copy, since its own events have no parent in its eyes. */
    scoped(json) json_object *own = thread->parent ? json_copy(event) : json_object_get(event);
    json_set(event, "parent", thread->parent);
    bool is_logged = thread->conversation && agent->session->log >= 0;
    int status = is_logged ? session_append(agent->session, event, err) : 0;
    /* A result is true whether or not it could be logged, and its call must not stay open. */
    if (status < 0 && !event_is(event, "tool_result"))
        return -1;
    if (thread->conversation)
        conversation_apply(thread->conversation, own);
    if (is_logged && thread->parent)
        conversation_apply(agent->main->conversation, event);
    if (agent->turn && (event_is(event, "assistant") || event_is(event, "compaction")))
        spending_add(&agent->turn->spending, event);
    event_emit(&agent->front.listener, take(event));
    return status;
}

int thread_tell(struct thread *thread, const char *from, struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    scoped(memory) char *text = text_vformat(format, args);
    va_end(args);
    return thread_record(thread, json_make("type", "user", "from", from, "text", text), err);
}

static void forward_notices(void *context, json_object *event)
{
    if (event_is(event, "notice"))
        forward(context, event);
}

json_object *thread_ask_aside(struct thread *thread, struct model *model, const char *system,
                              json_object *message, bool *overflow, struct error *err)
{
    scoped(json) json_object *messages = json_list_of(message);
    scoped(memory) char *images = path_absolute(thread->agent->session->folder, "images");
    struct request request = { .system = system, .messages = messages, .image_folder = images };
    scoped(json) json_object *reply =
        model_ask(model, &request, &(struct listener){ forward_notices, thread },
                  thread->agent->cancel, overflow, err);
    const char *stop = json_string(reply, "stop"), *text = json_string(reply, "text");
    if (reply && (text_is(stop, "refusal") || text_is_blank(text))) {
        if (thread->agent->turn)
            spending_add(&thread->agent->turn->spending, reply);
        error_set(err, FAULT_FAILED, "%s %s", model_name(model),
                  text_is(stop, "refusal")  ? "refused"
                  : text_is(stop, "length") ? "said nothing within max_output_tokens; raise that"
                                            : "gave an empty reply");
        return NULL;
    }
    if (text_is(stop, "length")) {
        scoped(memory) char *marked = text_format("%s\n[cut off at the output limit]", text);
        json_set(reply, "text", marked);
    }
    return take(reply);
}

int64_t agent_limit(const struct agent *agent, const char *name)
{
    return json_int(json_get(agent->config->written, "limits"), name, 0);
}
