/* What the model is to see, folded from events. Live events and the log's take the same way in,
 * so a resumed session is the session that was. */
#pragma once
#include "api/event.h"

#define CLEARED_RESULT "[Cleared to make room. The same call was made again later.]"

/* What requests have used. */
struct spending {
    int64_t rounds, input, output, cache_read, cache_write;
    double cost;
};

/* Only `assistant` and `compaction` events count. */
void spending_add(struct spending *spending, json_object *event);
int64_t spending_tokens(const struct spending *spending);
/* {rounds, usage, cost?} */
json_object *spending_to_json(const struct spending *spending);

struct history {
    json_object *messages;
    unsigned edition;       /* changes whenever `messages` does other than by growing */
    size_t unsigned_before; /* reasoning before this index was signed over another history */
    json_object *open;      /* the last reply's calls that have no result, by id */
    json_object *tasks;     /* what the user asked, word for word */
    json_object *changed;   /* the files that were changed, as keys */
    char *model, *prefix;
    int64_t counted;  /* tokens at the last reply, by the server's count; 0 if unknown */
    size_t uncounted; /* bytes that the count leaves out */
    struct spending spending;
};

void history_start(struct history *history);
void drop_history(struct history *history);
/* Borrows the event. One with a `parent` is a subagent's: only its spending and changes count. */
void history_apply(struct history *history, json_object *event);
/* The `tool_result` event that closes one of `open`, for a call that never finished. */
json_object *history_closing(json_object *call);

/* About how much of a request a message is, in bytes. */
size_t message_size(json_object *message);
