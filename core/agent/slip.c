/* Small models sometimes write a call as text. It is never run, for it may be only an example. */
#include "agent/thread.h"
#include "base/text.h"

static const char *skip(const char *text, const char *prefix)
{
    text += text_starts(text, prefix) ? strlen(prefix) : 0;
    return text + strspn(text, " \t\r\n");
}

bool slip_is_new(const struct thread *thread)
{
    static const char *const wrapping[] = { "", "<tool_call>", "```", "json", "[" };
    const char *text = buffer_text(&thread->text);
    for (size_t i = 0; i < countof(wrapping); i++)
        text = skip(text, wrapping[i]);
    /* Only the start, in either kind of quotes, since it is often not valid JSON. */
    char name[128];
    return !thread->was_reminded &&
           sscanf(text, "{ %*1[\"']name%*1[\"'] : %*1[\"']%127[^\"']", name) == 1 &&
           tools_find(&thread->offered, name);
}

int slip_point_out(struct thread *thread, struct error *err)
{
    thread->was_reminded = true;
    return thread_tell(thread, "call", err,
                       "That reply was plain text, so no tool ran. If you still need the tool, "
                       "make a real tool call, in the format that you were given. Otherwise give "
                       "your answer.");
}
