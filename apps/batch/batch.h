#pragma once
#include "starter/program.h"

/* tasks.c: the file's lines, each as {line, id, prompt, files, schema} or {line, error}, with
 * paths made absolute. */
json_object *tasks_load(const char *path, struct error *err);

/* results.c: a task's place in the folder of results, which one batch at a time may hold. */
struct slot {
    const char *id;
    char *path, *workspace;
    int lock;
};
int slot_claim(struct slot *slot, const char *out, const char *id, struct error *err);
void drop_slot(struct slot *slot);
/* The result that is there, if it is a success; otherwise `*result` is NULL. */
int slot_read_success(const struct slot *slot, json_object **result, struct error *err);
/* Whether a result could be stored now. */
int slot_check_room(const struct slot *slot, struct error *err);
/* Remove the result and empty the workspace. */
int slot_clear(const struct slot *slot, struct error *err);
int slot_store(const struct slot *slot, json_object *result, struct error *err);

/* `task` is a `prompt` command, and `inputs` is from inputs_identify. */
char *task_digest(json_object *task, json_object *inputs);
/* For a result with no digest: whether it, or what is left of its session, shows another task. */
bool result_contradicts(const struct config *config, json_object *result, json_object *task,
                        json_object *inputs);

/* kubernetes.c */
int kubernetes_print(const struct flags *flags, const char *tasks, const char *out, long shards,
                     struct error *err);
