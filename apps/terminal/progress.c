#include "terminal/progress.h"

#include <inttypes.h>

#include "api/event.h"
#include "base/clock.h"
#include "terminal/draw.h"

enum { DIFF_LINES = 40, OWN_LINE_LIMIT = 64 << 10 };

/* Calls stand together, and an empty line sets all else apart. */
static void begin_flow(struct progress *progress, struct canvas *out, enum flow flow)
{
    if (progress->flow == flow)
        return;
    markdown_end(&progress->markdown, out);
    if (flow != FLOW_NONE)
        canvas_gap(out);
    progress->markdown.style = flow == FLOW_REASONING ? DIM : PLAIN;
    progress->flow = flow;
}

static void end_talk(struct progress *progress, struct canvas *out)
{
    if (progress->flow != FLOW_CALLS)
        begin_flow(progress, out, FLOW_NONE);
}

void progress_begin(struct progress *progress, const char *status)
{
    scoped(hold) struct canvas *out = screen_hold(progress->screen);
    free(progress->status);
    progress->status = text_copy(status);
    progress->status_since = clock_now();
}

static void on_request(struct progress *progress, struct canvas *, json_object *)
{
    progress_begin(progress, "waiting for the model");
}

static void add_to_flow(struct progress *progress, struct canvas *out, enum flow flow,
                        json_object *text)
{
    const char *bytes = json_text(text) ?: "";
    size_t skipped = progress->flow == flow ? 0 : strspn(bytes, "\r\n");
    size_t length = json_text_length(text) - skipped;
    if (!length)
        return;
    begin_flow(progress, out, flow);
    markdown_add(&progress->markdown, out, bytes + skipped, length);
}

static void on_text(struct progress *progress, struct canvas *out, json_object *event)
{
    if (progress->streams_text)
        add_to_flow(progress, out, FLOW_TEXT, json_get(event, "text"));
}

static void on_reasoning(struct progress *progress, struct canvas *out, json_object *event)
{
    if (progress->shows_reasoning)
        add_to_flow(progress, out, FLOW_REASONING, json_get(event, "text"));
}

static void on_retry(struct progress *progress, struct canvas *out, json_object *event)
{
    end_talk(progress, out);
    screen_aside(progress->screen, YELLOW, "rein: %s; trying again in %.3g s",
                 json_string(event, "text") ?: "the request failed",
                 json_number(event, "seconds", 0));
}

static void on_user(struct progress *progress, struct canvas *out, json_object *event)
{
    const char *text = json_string(event, "text") ?: "";
    if (json_flag(event, "steered", false)) {
        begin_flow(progress, out, FLOW_NONE);
        draw_prompt(out, "> ", text);
    } else if (text_is(json_string(event, "from"), "news")) {
        begin_flow(progress, out, FLOW_CALLS);
        canvas_put_brief(out, DIM, text, 0);
        canvas_end_line(out);
    }
}

static void on_assistant(struct progress *progress, struct canvas *out, json_object *event)
{
    bool has_calls = json_count(json_get(event, "calls"));
    if (!progress->streams_text && has_calls)
        add_to_flow(progress, out, FLOW_TEXT, json_get(event, "text"));
    /* A reply that was cut off goes on where it stopped. */
    if (has_calls || !text_is(json_string(event, "stop"), "length"))
        end_talk(progress, out);
    progress_begin(progress, "working");
}

static bool is_task_list(json_object *event)
{
    return text_is(json_string(event, "name"), "tasks") && !json_has(event, "parent");
}

static void on_tool_call(struct progress *progress, struct canvas *out, json_object *event)
{
    json_object *tasks = json_dig(event, "arguments", "items");
    end_talk(progress, out);
    if (!is_task_list(event)) {
        running_add(&progress->running, event);
    } else if (out->is_live) {
        json_object_put(progress->tasks);
        progress->tasks = json_copy(tasks);
    } else {
        draw_tasks(out, tasks);
    }
}

/* The time that a question took is not the call's. */
static void on_decision(struct progress *progress, struct canvas *, json_object *event)
{
    struct running_call *call = running_find(&progress->running, event);
    if (!call)
        return;
    call->waited = clock_now() - call->since;
    call->since += call->waited;
}

static void end_own_line(struct progress *progress, struct canvas *out)
{
    struct buffer *held = &progress->own_output;
    scoped(memory) char *line = line_as_seen(buffer_text(held), held->length);
    canvas_print(out, PLAIN, "%s\n", line);
    drop_buffer(held);
}

static void add_own_output(struct progress *progress, struct canvas *out, json_object *text)
{
    for (const char *at = json_text(text), *end = at + json_text_length(text); at < end; at++)
        if (*at == '\n')
            end_own_line(progress, out);
        else
            buffer_add_char(&progress->own_output, *at);
    if (progress->own_output.length > OWN_LINE_LIMIT)
        end_own_line(progress, out);
}

static void on_progress(struct progress *progress, struct canvas *out, json_object *event)
{
    struct running_call *call = running_find(&progress->running, event);
    const char *text = json_string(event, "text");
    bool is_output = json_has(event, "stream");
    if (!text)
        return;
    if (is_output && !json_has(event, "id"))
        add_own_output(progress, out, json_get(event, "text"));
    else if (!out->is_live && !is_output && !text_is_blank(text))
        screen_aside(progress->screen, DIM, "  %s", text);
    else if (call)
        running_add_output(call, event);
    else if (!is_output)
        progress_begin(progress, text);
}

static void on_tool_result(struct progress *progress, struct canvas *out, json_object *event)
{
    const struct running_call *call = running_find(&progress->running, event);
    json_object *diff = json_get(event, "diffPreview");
    bool nested = json_has(event, "parent");
    if (is_task_list(event) && json_flag(event, "ok", false))
        return;
    if (is_task_list(event))
        json_object_put(take(progress->tasks));
    begin_flow(progress, out, FLOW_CALLS);
    draw_result(out, nested ? "  " : "", json_string(event, "name") ?: "",
                call ? call->arguments : "", event, call ? call->waited : 0);
    if (!call || !text_is(json_text(diff), call->seen_diff))
        draw_lines(out, nested ? "    " : "  ", DIFF, diff, DIFF_LINES);
    running_remove(&progress->running, event);
    progress_begin(progress, "working");
}

static void on_verify(struct progress *progress, struct canvas *out, json_object *event)
{
    begin_flow(progress, out, FLOW_CALLS);
    draw_result(out, "", "verify", json_string(event, "command") ?: "", event, 0);
}

static void on_compaction(struct progress *progress, struct canvas *out, json_object *event)
{
    end_talk(progress, out);
    canvas_print(out, DIM,
                 "Compacted the conversation from about %" PRId64 " tokens to %" PRId64 ".\n",
                 json_int(event, "before", 0), json_int(event, "after", 0));
}

void progress_end(struct progress *progress)
{
    scoped(hold) struct canvas *out = screen_hold(progress->screen);
    begin_flow(progress, out, FLOW_NONE);
    if (progress->own_output.length)
        end_own_line(progress, out);
    if (json_count(progress->tasks))
        canvas_gap(out);
    draw_tasks(out, progress->tasks);
    canvas_end_line(out);
    drop_progress(progress);
}

static void on_end(struct progress *progress, struct canvas *, json_object *)
{
    progress_end(progress);
}

static const struct handler {
    const char *type;
    void (*show)(struct progress *progress, struct canvas *out, json_object *event);
    bool of_subagents; /* their calls are shown, but not their talk */
} handlers[] = {
    { "text", on_text, false },           { "reasoning", on_reasoning, false },
    { "request", on_request, false },     { "retry", on_retry, true },
    { "user", on_user, false },           { "assistant", on_assistant, false },
    { "tool_call", on_tool_call, true },  { "decision", on_decision, true },
    { "progress", on_progress, true },    { "tool_result", on_tool_result, true },
    { "verify", on_verify, true },        { "compaction", on_compaction, false },
    { "clearing", on_compaction, false }, { "end", on_end, false },
};

void progress_show(struct progress *progress, json_object *event)
{
    scoped(hold) struct canvas *out = screen_hold(progress->screen);
    for (const struct handler *handler = handlers; handler < handlers + countof(handlers);
         handler++)
        if (event_is(event, handler->type) && (handler->of_subagents || !json_has(event, "parent")))
            handler->show(progress, out, event);
}

void progress_pause(struct progress *progress, json_object *question)
{
    scoped(hold) struct canvas *out = screen_hold(progress->screen);
    struct running_call *call = running_find(&progress->running, question);
    if (call && !call->seen_diff)
        call->seen_diff = text_copy(json_text(json_dig(question, "preview", "diffPreview")));
    begin_flow(progress, out, FLOW_CALLS);
    canvas_gap(out);
    out->follows_gap = false; /* the question comes between */
}

void progress_discount(struct progress *progress, json_object *question, double seconds)
{
    scoped(hold) struct canvas *out = screen_hold(progress->screen);
    scoped(json) json_object *asker = json_make("id", json_text(json_dig(question, "call", "id")),
                                                "parent", json_string(question, "parent"));
    struct running_call *call = running_find(&progress->running, asker);
    if (!call)
        return;
    call->waited += seconds;
    call->since += seconds;
}

bool progress_paint(void *context, struct canvas *live)
{
    const struct progress *progress = context;
    markdown_preview(&progress->markdown, live);
    draw_tail(live, "", &progress->own_output, 1);
    if (!progress->status && !progress->running.count)
        return false;

    if (progress->flow != FLOW_CALLS || !progress->running.count)
        canvas_gap(live);
    running_draw(&progress->running, live);
    if (!progress->running.count)
        draw_spinner(live, "",
                     progress->flow == FLOW_TEXT        ? "writing"
                     : progress->flow == FLOW_REASONING ? "thinking"
                                                        : progress->status,
                     progress->status_since);
    if (json_count(progress->tasks))
        canvas_gap(live);
    draw_tasks(live, progress->tasks);
    return true;
}

void drop_progress(struct progress *progress)
{
    drop_markdown(&progress->markdown);
    drop_running(&progress->running);
    drop_buffer(&progress->own_output);
    json_object_put(take(progress->tasks));
    free(take(progress->status));
}
