#include "agent/compact.h"

#include "agent/stale.h"
#include "api/undo.h"

enum {
    BYTES_PER_TOKEN = 3, /* on the safe side for code and numbers */
    RESERVE_LIMIT = 32000,
    SUMMARY_TRIES = 3,
    EXCERPT_LEAST = 200,
};

static const char summary_prompt[] =
    "You summarize an agent's work so that it can go on with less context. Say what is done, what "
    "was learnt (with exact names, paths and values), what failed, and what remains, in order. Be "
    "brief. Write only the summary.";

int64_t context_estimate(struct conversation *conversation)
{
    const struct history *history = &conversation->history;
    size_t bytes =
        history->uncounted + (history->counted ? 0 : conversation_prefix(conversation)->length);
    return history->counted + (int64_t)bytes / BYTES_PER_TOKEN;
}

static int64_t threshold_of(int64_t window)
{
    return window - (window / 4 < RESERVE_LIMIT ? window / 4 : RESERVE_LIMIT);
}

bool context_is_tight(struct conversation *conversation)
{
    int64_t window = conversation->model->window;
    /* A first message cannot be shortened, and only the server knows whether it fits. */
    return window && context_estimate(conversation) > threshold_of(window) &&
           json_count(conversation->history.messages) > 1;
}

/* The first message to keep as it is: never a result, whose call would be gone. */
static size_t first_kept(json_object *messages, size_t room)
{
    size_t first = json_count(messages), size = 0;
    for (size_t i = first; i-- > 1 && (size += message_size(json_at(messages, i))) <= room;)
        if (!event_is(json_at(messages, i), "tool_result"))
            first = i;
    return first;
}

static void add_excerpt(struct buffer *out, const char *text, size_t room)
{
    size_t length = strlen(text);
    if (length <= room)
        buffer_add_text(out, text);
    else
        buffer_printf(out, "%.*s […] %s", (int)utf8_prefix(text, room / 2), text,
                      text + utf8_prefix(text, length - room / 2));
    buffer_add_char(out, '\n');
}

/* Plain text needs no tools, pairing or signatures, so any server takes it. */
static json_object *transcript_of(json_object *messages, size_t count, size_t room)
{
    scoped(buffer) struct buffer text = { 0 }, whole = { 0 };
    size_t share = 2 * room / count > EXCERPT_LEAST ? 2 * room / count : EXCERPT_LEAST;
    for (size_t i = 0; i < count; i++) {
        json_object *message = json_at(messages, i);
        buffer_printf(&text, "[%s] ", json_string(message, "type"));
        add_excerpt(&text, json_string(message, "text") ?: "", i ? share : room / 3);
        json_each(call, json_get(message, "calls")) {
            buffer_printf(&text, "[call] %s ", json_string(call, "name"));
            add_excerpt(&text, json_string(call, "arguments"), share);
        }
    }
    add_excerpt(&whole, text.bytes, room);
    buffer_add_text(&whole, "\nSummarize the work above.");
    return json_make("type", "user", "text", whole.bytes);
}

static json_object *summarize(struct conversation *conversation, size_t count, size_t room,
                              struct error *err)
{
    bool overflow = true;
    json_object *reply = NULL;
    for (int tries = 0; !reply && overflow && tries < SUMMARY_TRIES; tries++)
        reply = conversation_ask_aside(
            conversation, summary_prompt,
            transcript_of(conversation->history.messages, count, room >> tries), &overflow, err);
    if (!reply && overflow)
        error_set(err, FAULT_LIMIT, "compaction makes no progress: %s", err->text);
    else if (!reply && err->fault == FAULT_FAILED)
        error_prefix(err, "the conversation is kept as it was, for want of a summary: ");
    return reply;
}

/* The latest task always; the first and then the newest as far as there is room. */
static void add_tasks(struct buffer *out, const struct history *history, size_t first, size_t room)
{
    json_object *tasks = history->tasks;
    size_t count = json_count(tasks), from = count;
    for (size_t i = first; i < json_count(history->messages) && count; i++) {
        json_object *message = json_at(history->messages, i);
        from = count -= event_is(message, "user") && !json_has(message, "from");
    }
    size_t size = json_text_length(json_at(tasks, 0));
    bool has_first = size <= room;
    size *= has_first;
    while (from && ((size += json_text_length(json_at(tasks, from - 1))) <= room ||
                    from == json_count(tasks)))
        from--;
    for (size_t i = 0; i < count; i++)
        if (i >= from || (i == 0 && has_first))
            buffer_printf(out, "<task>\n%s\n</task>\n", json_text(json_at(tasks, i)));
}

static json_object *changed_files(const struct conversation *conversation)
{
    scoped(json) json_object *in_turn = undo_changes(conversation->agent->toolbox.sandbox, NULL);
    json_object *paths = json_object_new_array();
    json_each(file, in_turn)
        if (!json_has(conversation->history.changed, json_string(file, "path")))
            json_push(paths, json_string(file, "path"));
    json_each_member(path, value, conversation->history.changed)
        json_push(paths, path);
    return paths;
}

static char *opening_of(const struct conversation *conversation, size_t first, const char *summary,
                        json_object *changed, size_t room)
{
    struct buffer text = { 0 };
    buffer_add_text(&text,
                    "The conversation so far was shortened. What the user asked, word for word:\n");
    add_tasks(&text, &conversation->history, first, room);
    buffer_add_text(&text, json_count(changed) ? "\nFiles changed so far:\n" : "");
    json_each(path, changed)
        buffer_printf(&text, "%s\n", json_text(path));
    buffer_add_text(&text, "\nA summary of the work so far:\n");
    add_excerpt(&text, summary, room);
    buffer_add_text(&text, "\nGo on from here. Do not redo what is done.");
    return buffer_take(&text);
}

int compact(struct conversation *conversation, int pressure, struct error *err)
{
    json_object *messages = conversation->history.messages;
    int64_t before = context_estimate(conversation), window = conversation->model->window;
    /* After an overflow, the window is at most what was sent. */
    int64_t usable = window && (window < before || !pressure) ? window : before;
    size_t room = (size_t)usable * BYTES_PER_TOKEN, count = json_count(messages);
    size_t first = first_kept(
        messages, (size_t)(usable < before ? usable : before) * BYTES_PER_TOKEN / 5 >> pressure);
    if (count < 2 && !pressure)
        return fail(err, "there is nothing to compact yet");
    if (count < 2)
        return fail_as(err, FAULT_LIMIT,
                       "compaction can make no progress: the task and the tools alone are too "
                       "large for the model; shorten the prompt or give it with --file (%s)",
                       err->text);

    event_emit(&conversation->listener,
               json_make("type", "progress", "text", "compacting the conversation"));
    scoped(json) json_object *reply = summarize(conversation, first, room / 2, err);
    if (!reply)
        return -1;
    const char *summary = json_string(reply, "text");
    json_object *changed = changed_files(conversation);
    scoped(memory) char *text =
        opening_of(conversation, first, summary, changed, room / 6 > 4000 ? room / 6 : 4000);
    size_t size = conversation_prefix(conversation)->length + strlen(text);
    for (size_t i = first; i < count; i++)
        size += message_size(json_at(messages, i));
    int64_t after = (int64_t)size / BYTES_PER_TOKEN;

    json_object *event = json_make("type", "compaction", "summary", summary, "text", text, "kept",
                                   count - first, "before", before, "after", after, "changed",
                                   changed, "usage", json_object_get(json_get(reply, "usage")));
    json_set(event, "cost", json_object_get(json_get(reply, "cost")));
    if (conversation_record(conversation, event, err) < 0)
        return -1;
    if (window && after > threshold_of(window))
        return fail_as(err, FAULT_LIMIT,
                       "compaction makes no progress: about %jd tokens remain, in a window of "
                       "%jd; shorten the task, load fewer tools or use a larger model",
                       (intmax_t)after, (intmax_t)window);
    return 0;
}

int make_room(struct conversation *conversation, int pressure, struct error *err)
{
    if (pressure) /* the estimate has proved wrong, so it cannot tell what would be enough */
        return compact(conversation, pressure, err);
    size_t size = 0;
    scoped(json) json_object *ids = stale_results(conversation, &size);
    int64_t before = context_estimate(conversation);
    int64_t after = before - (int64_t)size / BYTES_PER_TOKEN;
    /* Either way the server's cache is lost, so a small gain is not worth it. */
    if (after > conversation->model->window / 2)
        return compact(conversation, 0, err);
    return conversation_record(conversation,
                               json_make("type", "clearing", "ids", take(ids), "before", before,
                                         "after", after > 0 ? after : 0),
                               err);
}
