#include "agent/history.h"

#include "api/tool.h"
#include "base/text.h"

enum {
    MESSAGE_FRAME = 32,
    CHANGED_LIMIT = 200, /* past which the files that commands changed are not remembered */
    IMAGE_WEIGHT = 5000  /* an image costs about as much as this much text */
};

void spending_add(struct spending *spending, json_object *event)
{
    if (!event_is(event, "assistant") && !event_is(event, "compaction"))
        return;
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

static void drop_messages(struct history *history)
{
    json_object_put(history->messages);
    json_object_put(history->open);
    json_object_put(history->tasks);
    json_object_put(history->changed);
}

void history_start(struct history *history)
{
    drop_messages(history);
    history->messages = json_object_new_array();
    history->open = json_object_new_object();
    history->tasks = json_object_new_array();
    history->changed = json_object_new_object();
    history->edition++;
    history->unsigned_before = history->uncounted = 0;
    history->counted = 0;
}

void drop_history(struct history *history)
{
    drop_messages(history);
    free(history->model);
    free(history->prefix);
}

/* Takes the message. */
static void push(struct history *history, json_object *message)
{
    history->uncounted += message_size(message);
    json_push(history->messages, message);
}

static void break_signatures(struct history *history)
{
    history->unsigned_before = json_count(history->messages);
    history->edition++;
}

json_object *history_closing(json_object *call)
{
    return json_make("type", "tool_result", "id", json_string(call, "id"), "name",
                     json_string(call, "name"), "ok", (bool)false, "error",
                     "interrupted, outcome unknown: check what it did before you repeat it");
}

static void add_result(struct history *history, json_object *event)
{
    const char *id = json_string(event, "id");
    json_object *call = id ? json_get(history->open, id) : NULL;
    if (!call)
        return;
    scoped(memory) char *text = result_render(event);
    push(history, json_make("type", "tool_result", "id", id, "name", json_string(call, "name"),
                            "ok", json_flag(event, "ok", false), "text", text, "images",
                            json_object_get(json_get(event, "images"))));
    if (json_has(event, "note"))
        json_set(json_last(history->messages), "has_note", (bool)true);
    json_object_object_del(history->open, id);
}

/* Only a damaged log goes on past a call with no result. */
static void close_calls(struct history *history)
{
    for (struct lh_entry *first; (first = json_first_member(history->open));) {
        scoped(json) json_object *closing = history_closing(lh_entry_v(first));
        add_result(history, closing);
    }
}

static void add_user(struct history *history, json_object *event)
{
    const char *prefix = json_string(event, "prefix");
    close_calls(history);
    if (prefix && !text_is(prefix, history->prefix)) {
        free(history->prefix);
        history->prefix = text_copy(prefix);
        break_signatures(history);
    }
    if (!json_string(event, "text"))
        return;
    if (!json_has(event, "from"))
        json_push(history->tasks, json_object_get(json_get(event, "text")));
    push(history, json_object_get(event));
}

static bool has_sound_calls(json_object *event)
{
    json_each(call, json_get(event, "calls"))
        if (!json_string(call, "id") || !json_string(call, "name") ||
            !json_string(call, "arguments"))
            return false;
    return true;
}

static void add_assistant(struct history *history, json_object *event)
{
    close_calls(history);
    if (!has_sound_calls(event))
        return break_signatures(history);
    if (!json_count(history->messages))
        push(history,
             json_make("type", "user", "text", "[The start of this conversation is lost.]"));
    push(history, json_object_get(event));
    json_each(call, json_get(event, "calls"))
        json_set(history->open, json_string(call, "id"), json_object_get(call));

    struct spending request = { 0 };
    spending_add(&request, event);
    if (spending_tokens(&request) > request.output) {
        history->counted = json_int(event, "context", spending_tokens(&request));
        history->uncounted = 0;
    }
}

static void fold_older(struct history *history, json_object *event)
{
    close_calls(history);
    scoped(json) json_object *old = history->messages;
    size_t count = json_count(old), kept = (size_t)json_int(event, "kept", 0);
    size_t first = kept < count ? count - kept : 0;
    while (event_is(json_at(old, first), "tool_result"))
        first++;
    history->messages = json_object_new_array();
    history->counted = 0;
    history->uncounted = 0;
    push(history, json_make("type", "user", "from", "compaction", "text",
                            json_string(event, "text") ?: "[A summary is lost.]"));
    for (size_t i = first; i < count; i++)
        push(history, json_object_get(json_at(old, i)));
    break_signatures(history);
}

static void clear_results(struct history *history, json_object *event)
{
    scoped(json) json_object *ids = json_object_new_object();
    json_each(id, json_get(event, "ids"))
        json_set(ids, json_text(id) ?: "", (bool)true);
    json_each(message, history->messages) {
        if (!event_is(message, "tool_result") || !json_has(ids, json_string(message, "id") ?: ""))
            continue;
        json_object *cleared = json_copy(message); /* a `rewind` event may share it */
        json_set(cleared, "text", CLEARED_RESULT);
        json_object_array_put_idx(history->messages, message_index, cleared);
    }
    history->counted = json_int(event, "after", 0);
    history->uncounted = 0;
    break_signatures(history);
}

static void go_back(struct history *history, json_object *event)
{
    scoped(json) json_object *changed = take(history->changed);
    history_start(history);
    json_update(history->changed, changed);
    json_each(task, json_get(event, "tasks"))
        if (json_text(task))
            json_push(history->tasks, json_object_get(task));
    json_each(message, json_get(event, "messages"))
        if (json_string(message, "type") && has_sound_calls(message))
            push(history, json_object_get(message));
    break_signatures(history);
}

void history_apply(struct history *history, json_object *event)
{
    spending_add(&history->spending, event);
    json_each(file, json_get(event, "changed")) {
        const char *path = json_text(file) ?: json_string(file, "path");
        bool has_room =
            json_text(file) || json_object_object_length(history->changed) < CHANGED_LIMIT;
        if (path && has_room)
            json_set(history->changed, path, (bool)true);
    }
    if (json_has(event, "parent"))
        return;

    const char *type = json_string(event, "type");
    if (text_among(type, "user tools")) { /* the second has only a `prefix` */
        add_user(history, event);
    } else if (text_is(type, "assistant")) {
        add_assistant(history, event);
    } else if (text_is(type, "tool_result")) {
        add_result(history, event);
    } else if (text_is(type, "compaction")) {
        fold_older(history, event);
    } else if (text_is(type, "clearing")) {
        clear_results(history, event);
    } else if (text_is(type, "rewind")) {
        go_back(history, event);
    } else if (text_is(type, "reset")) {
        history_start(history);
    } else if (text_is(type, "damage")) {
        break_signatures(history);
    } else if (text_is(type, "session")) {
        free(history->model);
        history->model = text_copy(json_string(event, "model"));
    }
}
