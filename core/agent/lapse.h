/* Replies that look like an end and are none, and calls that lead nowhere. The model is told, and
 * if it goes on so, the turn fails. */
#pragma once
#include "api/tool.h"

struct thread;

/* Of one thread, in one turn. */
struct lapses {
    int blank_replies, written_calls; /* since the last real call */
    json_object *seen;                /* digests of each call with its result */
    json_object *repeats;             /* how often each came since the last new one */
    char *stuck;                      /* why the turn must stop, once one has come too often */
};
void drop_lapses(struct lapses *lapses);

/* Join the text of a reply to the thread's, which was cut off. */
int lapse_continue(struct thread *thread, json_object *reply, struct error *err);

/* For a reply with no calls: 1 if it is an answer, 0 if the model has been told why not. */
int lapse_check_answer(struct thread *thread, json_object *reply, struct error *err);

/* Count a call, and add a `note` to its result if it is old news. */
void lapse_note_call(struct thread *thread, json_object *request, json_object *result);
