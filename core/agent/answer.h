/* A task whose answer must fit a schema ends in a call to `final_answer`. */
#pragma once
#include "agent/thread.h"

struct final_answer {
    struct tool tool;
    bool is_wrapped; /* the schema's root is no object, so the answer is the one parameter */
    bool is_given;
    json_object *value;
    int64_t misses;
};

void final_answer_start(struct final_answer *answer, json_object *schema);
void drop_final_answer(struct final_answer *answer);
bool answer_is_for(const struct thread *thread, const struct tool *tool);
/* After a reply's calls: 1 if they gave the answer, 0 to go on, -1 after too many misses. */
int answer_settle(struct thread *thread, json_object *calls, struct error *err);
