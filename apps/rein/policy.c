#include "rein/subcommands.h"

/* A file after `check` or `test` stands for --policy. */
static int open_on_file(struct terminal *terminal, const struct invocation *invocation,
                        struct error *err)
{
    if (!(terminal->config = flags_load_config(invocation->flags, err)))
        return -1;
    if (invocation->words[0]) {
        free(terminal->config->policy_path);
        terminal->config->policy_path = text_copy(invocation->words[0]);
    }
    return terminal_open(terminal, invocation, err);
}

int rein_policy_check(const struct invocation *invocation, struct error *err)
{
    scoped(terminal) struct terminal terminal = { 0 };
    if (open_on_file(&terminal, invocation, err) < 0)
        return -1;
    scoped(json) json_object *report =
        json_make("files", policy_files(agent_policy(terminal.agent)), "warnings",
                  policy_lint(agent_policy(terminal.agent), agent_tools(terminal.agent)));
    if (invocation->json)
        return print_json(report, err);
    json_each(file, json_get(report, "files"))
        text_print(stdout, "ok  %s (%s, %jd rules%s)\n", json_string(file, "path"),
                   json_string(file, "role"), (intmax_t)json_int(file, "rules", 0),
                   json_flag(file, "tightens_only", false) ? "; can only tighten" : "");
    json_each(warning, json_get(report, "warnings"))
        text_print(stdout, "warning: %s\n", json_text(warning));
    return 0;
}

int rein_policy_test(const struct invocation *invocation, struct error *err)
{
    scoped(terminal) struct terminal terminal = { .options.unverified = true };
    if (open_on_file(&terminal, invocation, err) < 0)
        return -1;
    const struct agent *agent = terminal.agent;
    scoped(json) json_object *results =
        policy_test(agent_policy(agent), sandbox_view(agent_sandbox(agent)), agent_tools(agent));
    size_t failed = 0;
    json_each(result, results) {
        bool passed = text_is(json_string(result, "status"), "passed");
        failed += !passed;
        if (!invocation->json)
            text_print(stdout, "%-4s %s: %s\n", passed ? "ok" : "FAIL",
                       json_string(result, "place"), json_string(result, "text"));
    }
    if (!invocation->json)
        printf("%zu passed, %zu failed\n", json_count(results) - failed, failed);
    else if (print_json(results, err) < 0)
        return -1;
    return failed ? FAULT_FAILED : 0;
}

static void print_verdict(const struct verdict *verdict)
{
    text_print(stdout, "%s: %s\nrule: %s\n", ruling_name(verdict->ruling), verdict->why,
               verdict->rule ?: "none");
    if (verdict->ruling == RULING_ASK && verdict->needs_person)
        puts("Only a person can approve it, not --yes.");
    json_each(part, verdict->parts)
        text_print(stdout, "  %-5s %s %s  (%s)\n", json_string(part, "verdict"),
                   json_string(part, "kind"), json_string(part, "text"),
                   json_string(part, "rule") ?: "no rule");
}

int rein_policy_explain(const struct invocation *invocation, struct error *err)
{
    scoped(terminal) struct terminal terminal = { 0 };
    scoped(verdict) struct verdict verdict = { 0 };
    if (terminal_open(&terminal, invocation, err) < 0 ||
        agent_judge(terminal.agent, invocation->words[0], invocation->words[1] ?: "{}", &verdict,
                    err) < 0)
        return -1;
    if (!invocation->json) {
        print_verdict(&verdict);
        return 0;
    }
    scoped(json) json_object *shown = json_make("verdict", ruling_name(verdict.ruling));
    json_object_object_add(shown, "rule", json_new_text(verdict.rule));
    json_set(shown, "why", verdict.why);
    json_set(shown, "parts", json_object_get(verdict.parts));
    return print_json(shown, err);
}
