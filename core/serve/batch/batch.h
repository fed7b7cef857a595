#pragma once
#include "serve/program.h"

/* tasks.c: the file's lines, each as {line, id, prompt, files, schema} or {line, error}, with
 * paths made absolute. */
json_object *tasks_load(const char *path, struct error *err);

/* kubernetes.c */
int job_print(const struct launch *launch, const char *tasks, const char *out, long shards,
              struct error *err);
