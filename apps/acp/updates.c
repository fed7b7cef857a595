#include "acp/updates.h"

#include "acp/calls.h"
#include "acp/markup.h"
#include "acp/permission.h"
#include "acp/question.h"
#include "api/image.h"
#include "base/file.h"

enum { HELD_LIMIT = 100 };

static void send_chunk(struct tab *tab, const char *kind, const char *text)
{
    if (text && *text)
        tab_update(tab, kind, json_make("content", text_block(text)));
}

/* Editors join the chunks that follow each other. */
void tab_say(struct tab *tab, const char *markdown)
{
    scoped(memory) char *text = text_format("%s%s", tab->has_spoken ? "\n\n" : "", markdown);
    send_chunk(tab, "agent_message_chunk", text);
    tab->has_streamed = false;
}

void tab_notice(struct tab *tab, const char *format, ...)
{
    scoped(memory) char *text = text_of_arguments(format);
    if (tab->held) {
        if (json_count(tab->held) < HELD_LIMIT)
            json_push(tab->held, text);
        return;
    }
    scoped(buffer) struct buffer words = { 0 };
    buffer_add_text(&words, "**rein:** ");
    markup_words(&words, text);
    tab_say(tab, words.bytes);
}

json_object *image_block(const struct tab *tab, json_object *image)
{
    scoped(memory) char *folder = path_absolute(agent_session(tab->agent)->folder, "images"),
                        *data = image_encode(folder, image, false);
    return data ? json_make("type", "image", "data", data, "mimeType", json_string(image, "mime"))
                : NULL;
}

static void show_request(struct tab *tab, json_object *)
{
    tab->has_streamed = tab->has_text = false;
    tab->stop = NULL;
}

static void show_text(struct tab *tab, json_object *event)
{
    const char *text = json_string(event, "text");
    if (!text || !*text)
        return;
    if (tab->has_streamed)
        send_chunk(tab, "agent_message_chunk", text);
    else
        tab_say(tab, text);
    tab->has_streamed = tab->has_text = true;
}

static void show_thought(struct tab *tab, const char *text)
{
    if (tab->config->reasoning == REASONING_SHOW)
        send_chunk(tab, "agent_thought_chunk", text);
}

static void show_reasoning(struct tab *tab, json_object *event)
{
    show_thought(tab, json_string(event, "text"));
}

/* The protocol cannot take a chunk back. */
static void show_retry(struct tab *tab, json_object *event)
{
    tab_notice(tab, "%s%s", json_string(event, "text") ?: "the request is sent again",
               tab->has_text ? ". The reply starts over." : "");
    show_request(tab, event);
}

static void show_assistant(struct tab *tab, json_object *event)
{
    if (!tab->has_text)
        show_text(tab, event);
    show_request(tab, event);
    const char *stop = json_string(event, "stop");
    tab->stop = text_is(stop, "length")    ? "max_tokens"
                : text_is(stop, "refusal") ? "refusal"
                                           : NULL;
}

static void show_mode(struct tab *tab, json_object *)
{
    tab_update(tab, "current_mode_update", json_make("currentModeId", agent_mode(tab->agent)));
}

static void show_compaction(struct tab *tab, json_object *)
{
    tab_notice(tab, "Older messages have been replaced with a summary.");
}

static void show_clearing(struct tab *tab, json_object *)
{
    tab_notice(tab, "Results that later calls replace have been cleared to make room.");
}

static void show_going_back(struct tab *tab, json_object *event)
{
    if (event_is(event, "reset"))
        tab_notice(tab, "The conversation is reset. The model has forgotten all of the above.");
    else
        tab_notice(tab, "The conversation is as it was before prompt %jd.",
                   (intmax_t)json_int(event, "to", 0));
    tab_update(tab, "plan", json_make("entries", json_object_new_array()));
}

static void show_end(struct tab *tab, json_object *)
{
    calls_abandon(tab);
}

static const struct showing {
    const char *type;
    void (*show)(struct tab *tab, json_object *event);
    bool of_subagents_too;
} showings[] = {
    { "request", show_request, false },
    { "text", show_text, false },
    { "reasoning", show_reasoning, false },
    { "retry", show_retry, false },
    { "assistant", show_assistant, false },
    { "tool_call", show_tool_call, true },
    { "decision", show_decision, true },
    { "progress", show_progress, true },
    { "tool_result", show_tool_result, true },
    { "verify", show_command, false },
    { "hook", show_command, false },
    { "mode", show_mode, false },
    { "compaction", show_compaction, false },
    { "clearing", show_clearing, false },
    { "reset", show_going_back, false },
    { "rewind", show_going_back, false },
    { "end", show_end, false },
};

static void show(struct tab *tab, json_object *event)
{
    for (const struct showing *it = showings; it < showings + countof(showings); it++)
        if (event_is(event, it->type) && (it->of_subagents_too || !json_has(event, "parent")))
            it->show(tab, event);
}

void updates_follow(void *context, json_object *event)
{
    struct tab *tab = context;
    if (event_is(event, "notice"))
        tab_notice(tab, "%s", json_string(event, "text") ?: "");
    else if (event_is(event, "approval"))
        permission_ask(tab, event);
    else if (event_is(event, "question"))
        question_pass(tab, event);
    else if (!tab->held)
        show(tab, event);
}

static void replay_prompt(struct tab *tab, json_object *event)
{
    calls_abandon(tab); /* a crash leaves no `end` */
    send_chunk(tab, "user_message_chunk", json_string(event, "text"));
    json_each(image, json_get(event, "images")) {
        json_object *block = image_block(tab, image);
        if (block)
            tab_update(tab, "user_message_chunk", json_make("content", block));
    }
}

static void replay_event(void *context, json_object *event)
{
    struct tab *tab = context;
    bool is_main = !json_has(event, "parent");
    if (is_main && event_is(event, "user") && !json_has(event, "from"))
        replay_prompt(tab, event);
    if (is_main && event_is(event, "assistant"))
        show_thought(tab, json_string(event, "reasoning"));
    show(tab, event);
    if (is_main && event_is(event, "end") && json_string(event, "error"))
        tab_notice(tab, "%s", json_string(event, "error"));
}

void updates_replay(struct tab *tab)
{
    struct error err;
    if (session_read(agent_session(tab->agent)->folder, &(struct listener){ replay_event, tab },
                     NULL, &err) < 0)
        tab_notice(tab, "the conversation cannot be shown whole: %s", err.text);
    calls_abandon(tab);
}
