#include "agent/stale.h"

enum { WORTH_CLEARING = 400 }; /* bytes */

/* Both are results of the same call. An action's may be the only record of what it did. */
static bool replaces(const struct conversation *conversation, json_object *later,
                     json_object *earlier)
{
    const struct tool *tool = tools_find(&conversation->offered, json_string(later, "name"));
    bool reads_files = tool && tool->effects == EFFECT_READ && tool->roles;
    if (json_has(earlier, "has_note") || json_has(earlier, "images"))
        return false;
    return !json_flag(earlier, "ok", false) || (reads_files && json_flag(later, "ok", false)) ||
           text_is(json_string(later, "text"), json_string(earlier, "text"));
}

json_object *stale_results(const struct conversation *conversation, size_t *size)
{
    json_object *stale = json_object_new_array();
    scoped(json) json_object *calls = json_object_new_object(), /* by id */
        *latest = json_object_new_object();                     /* the result, by call */
    json_object *messages = conversation->history.messages;
    json_each(message, messages)
        json_each(call, json_get(message, "calls"))
            json_set(calls, json_string(call, "id"), json_object_get(call));
    for (size_t i = json_count(messages); i--;) {
        json_object *result = json_at(messages, i);
        const char *id = event_is(result, "tool_result") ? json_string(result, "id") : NULL;
        json_object *call = id ? json_get(calls, id) : NULL;
        if (!call)
            continue;
        scoped(memory) char *key =
            text_format("%s %s", json_string(call, "name"), json_string(call, "arguments"));
        size_t length = json_text_length(json_get(result, "text"));
        if (!json_has(latest, key)) {
            json_set(latest, key, json_object_get(result));
        } else if (length >= WORTH_CLEARING &&
                   replaces(conversation, json_get(latest, key), result)) {
            json_push(stale, id);
            *size += length - strlen(CLEARED_RESULT);
        }
    }
    return stale;
}
