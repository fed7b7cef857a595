#include "extract/question.h"

#include "api/model.h"
#include "schema/pointer.h"

enum { USUAL_WINDOW = 128000, NAMED_LIMIT = 30 };

size_t question_room(const struct paper *paper)
{
    /* A table of numbers has under two bytes to a token, and the answer needs room too. */
    scoped(json) json_object *usage = agent_usage(paper->agent);
    return (size_t)json_int(usage, "window", USUAL_WINDOW) * 5 / 4;
}

/* A turn's limits are the document's, however many turns it takes. */
static int check_spending(const struct paper *paper, struct error *err)
{
    const struct limits *most = &agent_config(paper->agent)->limits;
    int64_t tokens = usage_tokens(json_get(paper->spent, "usage"));
    const char *reached = most->tokens && tokens >= most->tokens ? "tokens"
                          : most->cost > 0 && json_number(paper->spent, "cost", 0) >= most->cost
                              ? "cost"
                              : NULL;
    return reached ? fail_as(err, FAULT_LIMIT, "the limit on %s was reached (limits.%s)", reached,
                             reached)
                   : 0;
}

static int take_turn(struct paper *paper, const struct question *question, const char *text,
                     struct answer *answer, struct error *err)
{
    scoped(json) json_object *end = NULL, *quotable = NULL;
    if (check_spending(paper, err) < 0 ||
        agent_do(paper->agent,
                 json_make("type", "prompt", "text", text, "schema",
                           json_object_get(question->schema), "tools", question->has_tools),
                 &end, err) < 0)
        return -1;
    usage_add(paper->spent, end);
    json_set(paper->spent, "rounds",
             json_int(paper->spent, "rounds", 0) + json_int(end, "rounds", 0));
    if (!json_has(end, "answer")) {
        error_set(err, (enum fault)json_int(end, "exit", 0) ?: FAULT_FAILED, "%s",
                  json_string(end, "error") ?: "the model gave no answer");
        return json_has(end, "too_long") ? QUESTION_TOO_LONG : -1;
    }
    *answer = answer_make(question->schema, json_object_get(json_get(end, "answer")), &quotable);
    if (!json_first_member(quotable))
        return 0;
    scoped(json) json_object *found =
        paper_find(paper, quotable, question->from, question->to, err);
    json_each_member(pointer, source, found)
        if (json_has(quotable, pointer) && json_is(source, object))
            json_set(answer->sources, pointer, json_object_get(source));
    return found ? 0 : -1;
}

static char *complaint_of(const struct answer *answer)
{
    struct buffer text = { 0 };
    buffer_add_text(&text, "These values are not in the document:");
    size_t count = 0;
    json_each_member(pointer, source, answer->sources)
        if (!json_flag(source, "found", true) && count++ < NAMED_LIMIT)
            buffer_printf(&text, "\n- %s: %.200s", pointer + (*pointer == '/'),
                          json_dump(pointer_find(answer->value, pointer)));
    if (count > NAMED_LIMIT)
        buffer_printf(&text, "\n- and %zu more", count - NAMED_LIMIT);
    buffer_add_text(&text, "\nLook again, and give the whole answer once more. For each of these, "
                           "give what the document prints, or null if it has no such value. Keep "
                           "the other values.");
    return text.bytes;
}

int question_ask(struct paper *paper, const struct question *question, struct answer *answer,
                 struct error *err)
{
    size_t room = question_room(paper);
    if (paper->was_asked && agent_do(paper->agent, json_make("type", "reset"), NULL, err) < 0)
        return -1;
    paper->was_asked = true;
    scoped(answer) struct answer first = { 0 }, second = { 0 };
    int status = take_turn(paper, question, question->text, &first, err);
    if (status)
        return status;
    /* Some servers cut a prompt in silence, and tell their window only once the model is loaded. */
    if (question_room(paper) < room && question_room(paper) < strlen(question->text))
        return error_set(err, FAULT_LIMIT, "the model's window is too small; raise it"),
               QUESTION_TOO_LONG;

    scoped(memory) char *complaint = answer_count(&first, false) ? complaint_of(&first) : NULL;
    status = complaint ? take_turn(paper, question, complaint, &second, err) : -1;
    if (complaint && status < 0 && err->fault == FAULT_INTERRUPTED)
        return -1;
    /* A model may send back only what it mended, and lose the rest. */
    struct answer *best =
        !status && answer_count(&second, true) >= answer_count(&first, true) ? &second : &first;
    *answer = (struct answer){ take(best->value), take(best->sources) };
    return 0;
}
