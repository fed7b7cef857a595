#include "api/event.h"

void event_emit(const struct listener *listener, json_object *event)
{
    if (listener && listener->on_event)
        listener->on_event(listener->context, event);
    json_object_put(event);
}

void event_notice(const struct listener *listener, const char *format, ...)
{
    scoped(memory) char *text = text_of_arguments(format);
    event_emit(listener, json_make("type", "notice", "text", text));
}

bool event_is(json_object *event, const char *type)
{
    return text_is(json_string(event, "type"), type);
}

bool reply_starts_over(const char *earlier, const char *text)
{
    enum { SAME_START = 60 };
    earlier += strspn(earlier, " \t\r\n");
    text += strspn(text, " \t\r\n");
    return *earlier && strncmp(earlier, text, strnlen(earlier, SAME_START)) == 0;
}
