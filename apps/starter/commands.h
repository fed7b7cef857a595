/* Commands that more than one app sends to a session. api/agent.h lists them all. */
#pragma once
#include "api/agent.h"
#include "starter/flags.h"

/* A `prompt` command with no text yet, whose files and schema are those of --file and --schema. */
json_object *prompt_from_flags(const struct flags *flags, struct error *err);
/* A file for a prompt's `schema`. */
json_object *answer_schema_load(const char *path, struct error *err);

/* Open the conversation. `model` is NULL unless the user named one. */
int begin_conversation(struct agent *agent, const char *model, struct error *err);
/* Copy what --file names to $REIN_INPUT. */
int add_inputs(struct agent *agent, const struct flags *flags, struct error *err);

/* Make one call, and give its result. `*fault` is FAULT_NONE if that is ok. */
json_object *call_tool(struct agent *agent, const char *tool, const char *arguments,
                       enum fault *fault);
/* Run a shell command, or for NULL a shell, on rein's own streams. Gives its exit status. */
int attach_shell(struct agent *agent, const char *line, bool has_network, struct error *err);

/* Reply to the `approval` event of that call. False if it is not waiting. [any thread] */
bool send_answer(struct agent *agent, const char *call, const char *choice, const char *reason);
