/* Why a reply ended, in the words of any API. One table, since gateways pass these on. */
#include <fnmatch.h>

#include "models/reply.h"

static const struct ending {
    const char *reasons; /* an extended glob */
    const char *stop;
    const char *error; /* with no `stop`: the type of the failure */
} endings[] = {
    { "@(stop|stop_sequence|end|end_turn|eos|eos_token|completed)", .stop = "end" },
    { "@(tool_call|tool_calls|tool_use|function_call)", .stop = "end" },
    { "@(length|max_tokens|max_output_tokens|max_messages)", .stop = "length" },
    { "@(pause_turn|steered|reasoning_deadline_exceeded)", .stop = "length" },
    { "@(refusal|content_filter*|guardrail_intervened|sensitive)", .stop = "refusal" },
    { "@(*safety|*prohibited_content|*recitation|blocklist|spii)", .stop = "refusal" },
    { "@(model_context_window_exceeded|model_length)", .error = "context_length_exceeded" },
    { "@(error|network_error|abort|insufficient_system_resource)", .error = "server_error" },
    { "@(*malformed*|function_call_filter*|schema_enforcement_failed)", .error = "server_error" },
};

static const struct ending *ending_for(const char *reason)
{
    scoped(memory) char *start = strndup(reason, 100);
    for (size_t i = 0; i < countof(endings); i++)
        if (fnmatch(endings[i].reasons, start, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return &endings[i];
    return NULL;
}

bool reply_is_refused(const struct reply *reply)
{
    return text_is(reply->stop, "refusal");
}

void reply_end(struct reply *reply, const char *reason)
{
    if (text_is_blank(reason))
        return;
    const struct ending *ending = ending_for(reason);
    if (!ending || ending->error) {
        /* An unknown reason may be a new safety stop, so it is not tried again. */
        scoped(memory) char *message = text_format("it ended with the reason `%s`", reason);
        reply_fail(reply, json_make("type", ending ? ending->error : "invalid_ending", "message",
                                    message));
    } else if (!reply->stop || text_is(reply->stop, "end") || text_is(ending->stop, "refusal")) {
        reply->stop = ending->stop;
    }
}

void reply_doubt(struct reply *reply, const char *reason)
{
    const struct ending *ending = reason ? ending_for(reason) : NULL;
    if (ending && !text_is(ending->stop, "end"))
        reply_end(reply, reason);
}
