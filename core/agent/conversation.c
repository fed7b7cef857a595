#include "agent/conversation.h"

#include "agent/result.h"
#include "base/text.h"

enum {
    MESSAGE_FRAME = 32,
    IMAGE_WEIGHT = 5000 /* an image costs about as much as this much text */
};

void spending_add(struct spending *spending, json_object *event)
{
    json_object *usage = json_get(event, "usage");
    spending->rounds += event_is(event, "assistant") && !json_has(event, "from");
    spending->input += json_int(usage, "input", 0);
    spending->output += json_int(usage, "output", 0);
    spending->cache_read += json_int(usage, "cache_read", 0);
    spending->cache_write += json_int(usage, "cache_write", 0);
    spending->cost += json_number(event, "cost", 0);
}

int64_t spending_tokens(const struct spending *spending)
{
    return spending->input + spending->output + spending->cache_read + spending->cache_write;
}

json_object *spending_to_json(const struct spending *spending)
{
    return json_make("rounds", spending->rounds, "usage",
                     json_make("input", spending->input, "output", spending->output, "cache_read",
                               spending->cache_read, "cache_write", spending->cache_write),
                     "cost", spending->cost > 0 ? json_new_number(spending->cost) : NULL);
}

size_t message_size(json_object *message)
{
    size_t size = MESSAGE_FRAME + json_text_length(json_get(message, "text")) +
                  json_count(json_get(message, "images")) * IMAGE_WEIGHT;
    json_each(call, json_get(message, "calls"))
        size += MESSAGE_FRAME + json_text_length(json_get(call, "arguments"));
    return size;
}

static void drop_history(struct conversation *conversation)
{
    json_object_put(conversation->messages);
    json_object_put(conversation->open);
    json_object_put(conversation->tasks);
    json_object_put(conversation->changed);
    json_object_put(conversation->unverified);
}

void conversation_start(struct conversation *conversation)
{
    drop_history(conversation);
    conversation->messages = json_object_new_array();
    conversation->open = json_object_new_object();
    conversation->tasks = json_object_new_array();
    conversation->changed = json_object_new_object();
    conversation->unverified = json_object_new_object();
    conversation->edition++;
    conversation->unsigned_before = conversation->uncounted = 0;
    conversation->counted = 0;
}

void drop_conversation(struct conversation *conversation)
{
    drop_history(conversation);
    free(conversation->model);
    free(conversation->prefix);
}

/* Takes the message. */
static void push(struct conversation *conversation, json_object *message)
{
    conversation->uncounted += message_size(message);
    json_push(conversation->messages, message);
}

static void break_signatures(struct conversation *conversation)
{
    conversation->unsigned_before = json_count(conversation->messages);
    conversation->edition++;
}

json_object *conversation_closing(json_object *call)
{
    return json_make("type", "tool_result", "id", json_string(call, "id"), "name",
                     json_string(call, "name"), "ok", (bool)false, "error",
                     "interrupted, outcome unknown: check what it did before you repeat it");
}

static void add_result(struct conversation *conversation, json_object *event)
{
    const char *id = json_string(event, "id");
    json_object *call = id ? json_get(conversation->open, id) : NULL;
    if (!call)
        return;
    scoped(memory) char *text = result_render(event);
    push(conversation, json_make("type", "tool_result", "id", id, "name", json_string(call, "name"),
                                 "ok", json_flag(event, "ok", false), "text", text, "images",
                                 json_object_get(json_get(event, "images"))));
    json_object_object_del(conversation->open, id);
}

/* Only a damaged log goes on past a call with no result. */
static void close_calls(struct conversation *conversation)
{
    for (struct lh_entry *first; (first = json_first_member(conversation->open));) {
        scoped(json) json_object *closing = conversation_closing(lh_entry_v(first));
        add_result(conversation, closing);
    }
}

static void add_user(struct conversation *conversation, json_object *event)
{
    const char *prefix = json_string(event, "prefix");
    close_calls(conversation);
    if (prefix && !text_is(prefix, conversation->prefix)) {
        free(conversation->prefix);
        conversation->prefix = text_copy(prefix);
        break_signatures(conversation);
    }
    if (!json_string(event, "text"))
        return;
    if (!json_has(event, "from"))
        json_push(conversation->tasks, json_object_get(json_get(event, "text")));
    push(conversation, json_object_get(event));
}

static bool has_sound_calls(json_object *event)
{
    json_each(call, json_get(event, "calls"))
        if (!json_string(call, "id") || !json_string(call, "name") ||
            !json_string(call, "arguments"))
            return false;
    return true;
}

static void add_assistant(struct conversation *conversation, json_object *event)
{
    close_calls(conversation);
    if (!has_sound_calls(event))
        return break_signatures(conversation);
    if (!json_count(conversation->messages))
        push(conversation,
             json_make("type", "user", "text", "[The start of this conversation is lost.]"));
    push(conversation, json_object_get(event));
    json_each(call, json_get(event, "calls"))
        json_set(conversation->open, json_string(call, "id"),
                 json_make("id", json_string(call, "id"), "name", json_string(call, "name")));

    struct spending request = { 0 };
    spending_add(&request, event);
    if (spending_tokens(&request) > request.output) {
        conversation->counted = spending_tokens(&request);
        conversation->uncounted = 0;
    }
}

static void fold_older(struct conversation *conversation, json_object *event)
{
    close_calls(conversation);
    scoped(json) json_object *old = conversation->messages;
    size_t count = json_count(old), kept = (size_t)json_int(event, "kept", 0);
    size_t first = kept < count ? count - kept : 0;
    while (event_is(json_at(old, first), "tool_result"))
        first++;
    conversation->messages = json_object_new_array();
    conversation->counted = 0;
    conversation->uncounted = 0;
    push(conversation, json_make("type", "user", "from", "compaction", "text",
                                 json_string(event, "text") ?: "[A summary is lost.]"));
    for (size_t i = first; i < count; i++)
        push(conversation, json_object_get(json_at(old, i)));
    break_signatures(conversation);
}

static bool leaves_unverified(json_object *end)
{
    return json_flag(end, "unverified",
                     !text_is(json_string(end, "status"), "done") || json_has(end, "pending"));
}

void conversation_apply(struct conversation *conversation, json_object *event)
{
    if (event_is(event, "assistant") || event_is(event, "compaction"))
        spending_add(&conversation->spending, event);
    json_each(path, json_get(event, "changed"))
        if (json_text(path))
            json_set(conversation->changed, json_text(path), (bool)true);
    if (event_is(event, "decision") && json_flag(event, "allowed", false) &&
        json_string(event, "tool"))
        json_set(conversation->unverified, json_string(event, "tool"), (bool)true);
    if (json_has(event, "parent"))
        return;

    if (event_is(event, "user")) {
        add_user(conversation, event);
    } else if (event_is(event, "assistant")) {
        add_assistant(conversation, event);
    } else if (event_is(event, "tool_result")) {
        add_result(conversation, event);
    } else if (event_is(event, "compaction")) {
        fold_older(conversation, event);
    } else if (event_is(event, "end") && !leaves_unverified(event)) {
        json_object_put(conversation->unverified);
        conversation->unverified = json_object_new_object();
    } else if (event_is(event, "reset")) {
        conversation_start(conversation);
    } else if (event_is(event, "damage")) {
        break_signatures(conversation);
    } else if (event_is(event, "session")) {
        free(conversation->model);
        conversation->model = text_copy(json_string(event, "model"));
    }
}
