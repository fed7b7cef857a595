/* The operator's own commands around a turn: `verify`, `before` and `after`. */
#include "agent/changes.h"
#include "agent/result.h"
#include "base/text.h"

void verify_expect_change(struct agent *agent)
{
    struct turn *turn = agent->turn;
    if (!turn || turn->may_have_changed)
        return;
    turn->may_have_changed = true;
    if (json_count(json_get(agent->config->written, "verify")))
        turn->fingerprint = workspace_fingerprint(agent->config->workspace);
}

void verify_inherit(struct thread *thread)
{
    struct turn *turn = thread->agent->turn;
    json_each_member(name, value, thread->conversation->unverified) {
        const struct tool *tool = tools_find(thread->callable, name);
        if (!tool || tool->effects & EFFECT_WRITE)
            turn->may_have_changed = turn->has_changed = true;
    }
}

bool verify_is_due(struct agent *agent)
{
    struct turn *turn = agent->turn;
    if (!turn->may_have_changed || !json_count(json_get(agent->config->written, "verify")))
        return false;
    return turn->has_changed = turn->has_changed ||
                               workspace_fingerprint(agent->config->workspace) != turn->fingerprint;
}

/* Runs the setting's commands up to the first that fails, and sets `report` to what that said. */
static int run_all(struct thread *thread, const char *setting, char **report, struct error *err)
{
    struct agent *agent = thread->agent;
    double seconds = json_number(json_get(agent->config->written, "limits"), "verify_seconds", 0);
    bool is_hook = !text_is(setting, "verify");
    json_each(command, json_get(agent->config->written, setting)) {
        event_emit(&thread->listener, json_make("type", "progress", "text", json_text(command)));
        scoped(json) json_object *result = result_of_command(thread, json_text(command), seconds);
        json_object *event = json_make("type", is_hook ? "hook" : "verify", "when",
                                       is_hook ? setting : NULL, "command", json_text(command));
        json_update(event, result);
        if (thread_record(thread, event, err) < 0 || cancel_check(agent->cancel, err) < 0)
            return -1;
        if (!json_flag(result, "ok", false)) {
            scoped(memory) char *output = result_render(result);
            *report = text_format("`%s` failed:\n%s", json_text(command), output);
            break;
        }
    }
    return 0;
}

int verify_work(struct thread *thread, struct error *err)
{
    struct agent *agent = thread->agent;
    struct turn *turn = agent->turn;
    scoped(memory) char *report = NULL;
    if (verify_is_due(agent) && run_all(thread, "verify", &report, err) < 0)
        return -1;
    if (!report)
        return 1;
    if (++turn->failed_checks > agent_limit(agent, "verify_retries"))
        return fail(err, "verification still fails after %d tries: %.*s", turn->failed_checks,
                    (int)strcspn(report, "\n") - 1, report);
    return thread_tell(thread, "verify", err,
                       "Your changes do not pass verification. Fix the cause. %s", report);
}

int hooks_run(struct thread *thread, const char *when, struct error *err)
{
    scoped(memory) char *report = NULL;
    if (run_all(thread, when, &report, err) < 0)
        return -1;
    return report ? fail(err, "the `%s` command %s", when, report) : 0;
}
