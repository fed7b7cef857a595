/* The policy: a function from rules and a call to a verdict. It asks nobody and runs nothing. */
#pragma once
#include "sandbox/sandbox.h"

enum ruling { RULING_ALLOW, RULING_ASK, RULING_DENY };

struct verdict {
    enum ruling ruling;
    char *rule; /* FILE:LINE, or NULL */
    char *why;
};

/* The admin's, user's and workspace's files and the shipped protections. */
struct policy *policy_load(const struct config *config, struct error *err);
void drop_policy(struct policy **policy);

/* Run each file's `tests` against these tools. A failure is FAULT_USAGE. */
int policy_verify(const struct policy *policy, const struct view *view, const struct tools *tools,
                  struct error *err);

/* The arguments fit the tool's schema and have their defaults filled in. */
struct verdict policy_judge(const struct policy *policy, const struct view *view,
                            const struct tool *tool, json_object *arguments);
void drop_verdict(struct verdict *verdict);

/* False for a tool whose every call would be denied. */
bool policy_offers(const struct policy *policy, const struct tool *tool);

/* "allow", "ask" or "deny". */
const char *ruling_name(enum ruling ruling);

/* ---- The admin's own keys. Each refusal names the file and line. ---- */

/* Whether a plugin with this entry and code may load. `code` is NULL for the built-in one. */
int policy_admit_plugin(const struct policy *policy, json_object *entry, const struct buffer *code,
                        struct error *err);

/* Whether the config's `sandbox` grants are within what the admin allows. */
int policy_admit_sandbox(const struct policy *policy, const struct config *config,
                         struct error *err);

/* Whether the operator may run commands of their own, with or without the network. */
int policy_admit_exec(const struct policy *policy, bool network, struct error *err);

/* Fill in the plan's `guard` and `require_*`, and add the policy's files to its `protected`. */
void policy_shape_sandbox(const struct policy *policy, struct sandbox_plan *plan);
