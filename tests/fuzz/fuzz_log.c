/* Any log gives a history whose calls and results pair up. */
#include "agent/history.h"
#include "fuzz.h"
#include "rein/report.h"

static void fuzz(char *bytes, size_t)
{
    scoped(history) struct history history = { 0 };
    history_start(&history);
    for (const char *line; (line = strsep(&bytes, "\n"));) {
        scoped(json) json_object *event =
            json_parse_record(line, strlen(line), &(struct error){ 0 });
        history_apply(&history, event);
        json_object_put(transcript_entry(event));
    }
    size_t owed = 0;
    json_each(message, history.messages) {
        require(event_is(message, "tool_result") == (owed > 0));
        owed = owed                             ? owed - 1
               : event_is(message, "assistant") ? json_count(json_get(message, "calls"))
                                                : 0;
    }
    require(owed == (size_t)json_object_object_length(history.open));
}
