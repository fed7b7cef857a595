/* A turn as a person watches it: the reply as it streams, and a line for each call. */
#pragma once
#include "base/json.h"
#include "terminal/markdown.h"

/* Set the first three members, and zero the rest. */
struct progress {
    struct screen *screen;
    bool shows_reasoning;
    bool streams_text; /* else only what the model says along with calls is shown */

    enum { FLOW_NONE, FLOW_REASONING, FLOW_TEXT } flow;
    struct markdown markdown;
    json_object *running; /* by call id: {name, arguments, seen_diff?} */
};

void progress_show(struct progress *progress, json_object *event);

/* Clear the way for an approval prompt, and note the diff that it shows. */
void progress_pause(struct progress *progress, json_object *question);

void drop_progress(struct progress *progress);
