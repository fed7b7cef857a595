/* Events are JSON objects with a `type`; docs/events.md lists them. */
#pragma once
#include "base/json.h"

/* Wherever a listener is taken, NULL means that nobody listens. */
struct listener {
    /* Borrows the event, and runs on the thread that does the work. */
    void (*on_event)(void *context, json_object *event);
    void *context;
};

/* Takes the event. */
void event_emit(const struct listener *listener, json_object *event);

/* Something that the user should know and that stops nothing. */
printf_like(2) void event_notice(const struct listener *listener, const char *format, ...);

bool event_is(json_object *event, const char *type);

/* Whether the reply after one that was cut off begins it again, and so replaces it. */
bool reply_starts_over(const char *earlier, const char *text);
