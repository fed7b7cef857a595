#include "models/guided/guided.h"

enum { TRIES = 4, PAGE_LINES = 150, PAGE_RECORDS = 30 };

static bool is_same(json_object *call, json_object *result, json_object *step)
{
    const char *name = json_string(call, "name"), *text = json_string(call, "arguments");
    if (!text_is(name, json_string(step, "name")))
        return false;
    scoped(json) json_object *before = json_parse_object(text, strlen(text), &(struct error){ 0 });
    /* A read that its limit did not cut short, as most of the survey's, was a whole read. */
    scoped(json) json_object *now = json_copy(json_get(step, "arguments"));
    if (text_is(name, "read_file") && before &&
        !strstr(json_string(result, "text") ?: "", "[the file goes on") &&
        json_text_length(json_get(result, "text")) <= SURVEYED_READ_SHOWN) {
        json_object_object_del(before, "limit");
        json_object_object_del(now, "limit");
    }
    return json_object_equal(before, now);
}

/* Whether the step has been taken since the user last spoke, or another call may have changed
 * something. */
static bool is_repeat(const struct request *request, json_object *step)
{
    for (size_t i = json_count(request->messages); i--;) {
        json_object *message = json_at(request->messages, i);
        if (event_is(message, "user"))
            return false;
        json_each(call, json_get(message, "calls")) {
            const struct tool *tool = tools_find(request->tools, json_string(call, "name"));
            json_object *result = json_at(request->messages, i + 1 + call_index);
            bool may_have_worked =
                json_flag(result, "ok", false) || (tool && tool->effects & EFFECT_EXEC);
            if (is_same(call, result, step))
                return true;
            if (tool && tool->effects & ~EFFECT_READ && may_have_worked)
                return false;
        }
    }
    return false;
}

/* The step's JSON is not for showing. */
static void forward_all_but_text(void *listener, json_object *event)
{
    if (!event_is(event, "text"))
        event_emit(listener, json_object_get(event));
}

json_object *guided_ask_for(json_object *shape, struct model *model, struct request plain,
                            const struct listener *listener, struct cancel *cancel, bool *overflow,
                            struct error *err)
{
    scoped(json) json_object *extra = plain.extra =
        json_make("response_format", json_make("type", "json_schema", "json_schema",
                                               json_make("name", "step", "schema", shape)));
    return model_ask(model, &plain, &(struct listener){ forward_all_but_text, (void *)listener },
                     cancel, overflow, err);
}

/* A discarded try was paid for too, but takes no room in the context. */
static void add_spending(json_object *reply, json_object *earlier)
{
    if (!earlier)
        return;
    json_set(reply, "context", usage_tokens(json_get(reply, "usage")));
    usage_add(reply, earlier);
    json_set(reply, "ms", json_int(reply, "ms", 0) + json_int(earlier, "ms", 0));
}

static json_object *give_up(const struct request *request, json_object *discarded)
{
    if (request->discarded)
        *request->discarded = json_object_get(discarded);
    return NULL;
}

/* Make the reply say what its step means. */
static json_object *accept_step(json_object *reply, json_object *step, const char *finish,
                                const struct listener *listener)
{
    const char *name = json_string(step, "name"), *thought = json_string(step, "thought");
    json_object *arguments = json_get(step, "arguments");
    json_object_object_del(reply, "native");
    json_set(reply, "stop", "end");
    json_set(reply, "reasoning", thought);
    event_emit(listener, json_make("type", "reasoning", "text", thought ?: ""));
    bool is_answer = text_is(name, finish);
    const char *answer = is_answer ? json_string(arguments, "answer") ?: "" : "";
    json_set(reply, "text", answer);
    if (is_answer)
        event_emit(listener, json_make("type", "text", "text", answer));
    else
        json_set(reply, "calls", json_list_of(call_make(NULL, name, json_dump(arguments))));
    return reply;
}

static const char *finish_of(const struct tools *tools)
{
    return tools_find(tools, "final_answer") ? NULL
           : tools_find(tools, "finish")     ? "finish the task" /* no tool's name has a space */
                                             : "finish";
}

static void tell(json_object *history, const char *words)
{
    json_push(history, json_make("type", "user", "text", words));
}

/* An edit of a file that the model has not seen is a guess, so it becomes a read of that file. And
 * a read is of a page that a small model can take in. */
static void mend_step(const struct request *request, const struct trail *trail, json_object *step)
{
    scoped(memory) char *path = text_copy(json_text(json_dig(step, "arguments", "path")));
    if (!path || !is_file_tool(request, "read_file", "read_file"))
        return;
    if (is_file_tool(request, json_string(step, "name"), "edit_file") &&
        !trail_has_seen(trail, path)) {
        json_set(step, "thought", "I must read the file before I change it.");
        json_set(step, "name", "read_file");
        json_set(step, "arguments", json_make("path", path));
    }
    int page = holds_records(path) ? PAGE_RECORDS : PAGE_LINES;
    if (text_is(json_string(step, "name"), "read_file") &&
        json_int(json_get(step, "arguments"), "limit", INT64_MAX) > page)
        json_set(json_get(step, "arguments"), "limit", page);
}

json_object *guided_ask(struct model *model, const struct request *request,
                        const struct listener *listener, struct cancel *cancel, bool *overflow,
                        struct error *err)
{
    json_object *survey = guided_survey(request);
    if (survey)
        return survey;

    const char *finish = finish_of(request->tools);
    scoped(memory) char *system = guided_system(request, finish);
    scoped(trail) struct trail trail = { 0 };
    scoped(json) json_object *history = guided_history(request, finish, &trail),
                             *barred = json_object_new_array(), *discarded = NULL;
    bool has_repeated = false;
    for (int tries = 0; tries < TRIES; tries++) {
        struct request plain = { system, .messages = history,
                                 .image_folder = request->image_folder };
        json_object *reply = guided_ask_for(guided_schema(request->tools, finish, barred), model,
                                            plain, listener, cancel, overflow, err);
        if (!reply)
            return give_up(request, discarded);
        add_spending(reply, discarded);
        if (text_is(json_string(reply, "stop"), "refusal"))
            return reply;
        const char *text = json_string(reply, "text");
        scoped(json) json_object *step = json_parse_object(text, strlen(text), err);
        const char *name = json_string(step, "name");
        const char *objection =
            !tries && text_is(name, finish)
                ? objection_to_answer(&trail,
                                      json_text(json_dig(step, "arguments", "answer")) ?: "")
                : NULL;
        mend_step(request, &trail, step);
        name = json_string(step, "name");
        if (!name || !json_is(json_get(step, "arguments"), object)) {
            tell(history, "Your step was cut off or was not one JSON object. Take a smaller step.");
        } else if (objection) {
            json_push(history, json_make("type", "assistant", "text", text));
            tell(history, objection);
        } else if (!is_repeat(request, step) || text_is(name, "final_answer")) {
            return accept_step(reply, step, finish, listener);
        } else {
            has_repeated = true;
            /* A tool that changes things keeps one more try, since the others are blunter. */
            const struct tool *tool = tools_find(request->tools, name);
            if (tries || !tool || !(tool->effects & ~EFFECT_READ))
                json_push(barred, name);
            json_push(history, json_make("type", "assistant", "text", text));
            tell(history, "Not run: you made that same call before, and its result is above. "
                          "Look at the task again, and take a different step.");
        }
        json_object_put(discarded);
        discarded = reply;
    }
    error_set(err, FAULT_LIMIT, "%s gave no usable step in %d tries; %s, or use a larger model",
              model->name, TRIES,
              has_repeated ? "it repeats its calls, so put the task another way"
                           : "check that its server takes `response_format`, raise "
                             "max_output_tokens");
    return give_up(request, discarded);
}
