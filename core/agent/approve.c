#include "agent/approve.h"

#include "agent/result.h"
#include "base/text.h"

static char *show_rules(json_object *rules)
{
    struct buffer text = { 0 };
    json_each(rule, rules) {
        scoped(memory) char *line = rule_show(rule);
        buffer_printf(&text, "%s%s", text.length ? "\n" : "", line);
    }
    return text.bytes;
}

static json_object *question_of(struct thread *thread, const struct call *call,
                                const struct verdict *verdict)
{
    scoped(memory) char *remember = show_rules(verdict->proposal);
    json_object *question = json_make("id", call->id, "tool", call->tool->name, "arguments",
                                      json_object_get(call->arguments), "rule", verdict->rule,
                                      "why", verdict->why, "remember", remember, "parts",
                                      json_object_get(verdict->parts), "parent", thread->parent);
    json_set(question, "session", thread->agent->session->id);
    json_set(question, "workspace", thread->agent->config->workspace);
    json_set(question, "effects", effects_to_json(call->tool->effects));
    scoped(json) json_object *preview =
        call->tool->preview ? result_of(thread, call, call->tool->preview) : NULL;
    if (preview && json_object_object_length(preview) > 1) /* more than `ok` */
        json_set(question, "preview", take(preview));
    return question;
}

static struct answer ask(struct thread *thread, const struct call *call,
                         const struct verdict *verdict, const char **by)
{
    struct agent *agent = thread->agent;
    json_object *approver = policy_approver(agent->policy);
    if (agent->yes && !verdict->needs_person) {
        *by = "--yes";
        return (struct answer){ .kind = ANSWER_YES };
    }
    if (!approver && !agent->front.ask)
        return (struct answer){ .kind = ANSWER_NOBODY };
    scoped(json) json_object *question = question_of(thread, call, verdict);
    struct answer answer =
        approver ? approver_ask(approver, question, agent->cancel)
                 : agent->front.ask(agent->front.listener.context, question, agent->cancel);
    *by = answer.kind == ANSWER_NOBODY ? NULL : approver ? "approver" : agent->front.name;
    return answer;
}

static char *refusal_of(const struct verdict *verdict, const struct answer *answer)
{
    scoped(memory) char *reason = verdict->rule
                                      ? text_format("%s (%s)", verdict->why, verdict->rule)
                                      : text_copy(verdict->why);
    if (verdict->ruling == RULING_DENY)
        return text_format("denied by the policy: %s", reason);
    if (answer->kind == ANSWER_NO)
        return text_format("not approved: %s", answer->reason ?: "the user said no");
    return text_format(
        "this call needs approval and there is nobody to ask: %s. The user can run rein in a "
        "terminal, %sor change the policy.",
        reason, verdict->needs_person ? "" : "pass --yes, ");
}

json_object *approve(struct thread *thread, const struct call *call)
{
    struct agent *agent = thread->agent;
    scoped(verdict) struct verdict verdict =
        policy_judge(agent->policy, sandbox_view(agent->sandbox), call->tool, call->arguments);
    const char *by = verdict.remembered ? "remembered" : NULL;
    struct answer answer = { .kind = verdict.ruling == RULING_ALLOW ? ANSWER_YES : ANSWER_NO };
    if (verdict.ruling == RULING_ASK)
        answer = ask(thread, call, &verdict, &by);
    if (answer.kind == ANSWER_NOBODY && agent->turn)
        agent->turn->unanswered = true;

    bool allowed = answer.kind >= ANSWER_YES;
    scoped(memory) char *refusal = allowed ? NULL : refusal_of(&verdict, &answer);
    free(answer.reason);
    json_object *decision = json_make("type", "decision", "id", call->id, "tool", call->tool->name,
                                      "verdict", ruling_name(verdict.ruling), "why", verdict.why,
                                      "allowed", allowed, "by", by, "error", refusal);
    json_object_object_add(decision, "rule", json_new_text(verdict.rule));

    audit_write(agent, call, decision);
    if (json_flag(decision, "allowed", false) && answer.kind == ANSWER_ALWAYS && verdict.proposal) {
        policy_remember(agent->policy, verdict.proposal);
        json_set(decision, "remembered", json_object_get(verdict.proposal));
    }
    return decision;
}
