#include "agent/thread.h"
#include "agent/written_call.h"
#include "base/digest.h"

enum { REMINDER_LIMIT = 2, REPEAT_WARNING = 3, FAILURE_LIMIT = 5, SAME_START = 60 };

void drop_lapses(struct lapses *lapses)
{
    json_object_put(lapses->seen);
    json_object_put(lapses->repeats);
    free(lapses->stuck);
    *lapses = (struct lapses){ 0 };
}

static bool starts_over(const char *earlier, const char *text)
{
    earlier += strspn(earlier, " \t\r\n");
    text += strspn(text, " \t\r\n");
    return *earlier && strncmp(earlier, text, strnlen(earlier, SAME_START)) == 0;
}

int lapse_continue(struct thread *thread, json_object *reply, struct error *err)
{
    const char *text = json_string(reply, "text") ?: "";
    bool is_again = starts_over(buffer_text(&thread->text), text);
    if (is_again)
        drop_buffer(&thread->text);
    buffer_add_text(&thread->text, text);
    if (is_again && text_is(json_string(reply, "stop"), "length") && !json_has(reply, "calls"))
        return fail_as(err, FAULT_LIMIT,
                       "the reply was cut off at the output limit, and the model starts it again "
                       "instead of going on; raise max_output_tokens, or ask for less");
    return 0;
}

int lapse_check_answer(struct thread *thread, json_object *reply, struct error *err)
{
    struct lapses *lapses = &thread->lapses;
    bool is_cut = text_is(json_string(reply, "stop"), "length");
    bool is_blank = text_is_blank(is_cut ? json_string(reply, "text") : thread->text.bytes);
    if (is_blank && ++lapses->blank_replies > REMINDER_LIMIT)
        return fail(err, "the model gave %d empty replies; %s", lapses->blank_replies,
                    is_cut ? "raise max_output_tokens" : "try again, or try another model");
    if (is_cut)
        return thread_tell(thread, "length", err,
                           "Your reply was cut off at the output limit. "
                           "Continue from exactly where it stopped.");
    if (is_blank)
        return thread_tell(thread, "empty", err,
                           "Your reply was empty. If work remains, call a tool now. "
                           "Otherwise give your answer.");

    enum written_call written = written_call_in(thread->text.bytes, &thread->offered);
    if (written == WRITTEN_NONE || (written == WRITTEN_UNCLEAR && lapses->written_calls))
        return 1;
    if (++lapses->written_calls > REMINDER_LIMIT)
        return fail(err, "the model keeps writing tool calls as text, so they did not run; check "
                         "that its server parses calls, or set `guided: true` for it");
    return thread_tell(thread, "call", err,
                       "That reply was plain text, so no tool ran. If you still need the tool, "
                       "make a real tool call now. Otherwise give your answer, and call any tool "
                       "call that you quote in it an example, in a code block.");
}

void lapse_note_call(struct thread *thread, json_object *request, json_object *result)
{
    struct lapses *lapses = &thread->lapses;
    if (!thread->conversation)
        return;
    lapses->blank_replies = lapses->written_calls = 0;
    scoped(memory) char *call =
        text_format("%s %s", json_string(request, "name"), json_string(request, "arguments"));
    /* A failure is no news for having other times in it. */
    bool is_ok = json_flag(result, "ok", false);
    scoped(memory) char *whole =
        text_format("%s\n%s", call, is_ok ? json_dump(result) : "");
    struct sha256 digest = sha256_of(whole, strlen(whole));
    lapses->seen = lapses->seen ?: json_object_new_object();
    if (!json_has(lapses->seen, digest.hex)) {
        json_set(lapses->seen, digest.hex, (bool)true);
        json_object_put(lapses->repeats);
        lapses->repeats = json_object_new_object();
    }
    int count = (int)json_int(lapses->repeats, digest.hex, 0) + 1;
    json_set(lapses->repeats, digest.hex, count);
    int64_t limit = is_ok ? agent_limit(thread->agent, "repeats") : FAILURE_LIMIT;
    if (limit && count >= limit && count > 1 && !lapses->stuck)
        lapses->stuck = text_format("the model repeated one call %d times, %s: %.200s", count,
                                    is_ok ? "with the same result (limits.repeats)" : "and it failed", call);
    if (!limit || count < REPEAT_WARNING)
        return;
    scoped(memory) char *note =
        text_format("This same call has now ended this way %d times. Do not repeat it: take the "
                    "next step, try another way, or say what stops you.",
                    count);
    json_set(result, "note", note);
}
