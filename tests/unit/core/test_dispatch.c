#include "fakes.h"

/* The result of one call in a turn. Borrowed. */
static json_object *try(const char *tool, const char *arguments)
{
    call(tool, arguments);
    say("ok");
    prompt("go");
    return latest("tool_result");
}

static void a_bad_call_is_explained_and_never_judged(void **)
{
    configure("default: allow", "{}");
    begin();
    assert_has(json_string(try("peek", "{}"), "error"), "look, change");
    assert_has(json_string(try("look", "[1]"), "error"), "one JSON object");
    assert_has(json_string(try("look", "{\"n\":\"many\"}"), "error"), "expected an integer");
    assert_null(latest("decision"));
    assert_int_equal(json_count(rig.ran), 0);
}

static void a_tool_gets_its_defaults_and_the_right_types(void **)
{
    configure("default: allow", "{}");
    begin();
    assert_string_equal(json_string(try("look", ""), "stdout"), "{\"n\":1}");
    assert_string_equal(json_string(try("look", "{\"n\":\"5\"}"), "stdout"), "{\"n\":5}");
}

static void what_cannot_be_audited_does_not_run(void **)
{
    configure("{default: allow, audit: /dev/full}", "{}");
    begin();
    assert_has(json_string(try("look", "{}"), "error"), "could not be audited");
    assert_int_equal(json_count(rig.ran), 0);
}

static int refuse_looking(void *, const struct call *call, struct error *err)
{
    if (!text_is(call->name, "look"))
        return 0;
    error_set(err, FAULT_REFUSED, "no looking");
    return -1;
}

static void a_hook_can_refuse_and_cannot_allow(void **)
{
    static const struct hooks guard = { .before_call = refuse_looking };
    static const struct hooks *const hooks[] = { &guard, NULL };
    rig.modules.hooks = hooks;
    configure("{default: allow, deny: [{tool: change}]}", "{}");
    begin();
    assert_string_equal(json_string(try("look", "{}"), "error"), "no looking");
    assert_string_equal(json_string(latest("decision"), "verdict"), "deny");
    assert_has(json_string(try("change", "{}"), "error"), "denied by the policy");
    assert_int_equal(json_count(rig.ran), 0);
}

static void only_a_yes_runs_a_call_that_is_asked_about(void **)
{
    configure("default: ask", "{}");
    begin();
    static const char *const refusals[] = { "no", "nobody", "maybe", NULL };
    for (size_t i = 0; i < countof(refusals); i++) {
        rig.choice = refusals[i];
        assert_false(json_flag(try("change", "{}"), "ok", true));
        assert_int_equal(json_int(latest("end"), "exit", -1), i == 1 ? FAULT_REFUSED : 0);
    }
    assert_has(last_told(), "nobody answered in time");
    assert_int_equal(json_count(rig.ran), 0);
    rig.choice = "yes";
    assert_true(json_flag(try("change", "{}"), "ok", false));
    assert_string_equal(json_string(latest("decision"), "by"), "test");
}

static void an_answer_counts_only_while_its_call_waits(void **)
{
    configure("default: ask", "{}");
    begin();
    try("change", "{}");
    json_object *late =
        json_make("type", "answer", "id", json_string(latest("approval"), "id"), "choice", "yes");
    assert_int_equal(agent_send(rig.agent, late, &(struct error){ 0 }), -1);
    assert_false(json_flag(try("change", "{}"), "ok", true));
}

static void always_holds_after_a_resume(void **)
{
    configure("default: ask", "{}");
    begin();
    rig.choice = "always";
    try("change", "{}");
    rig.choice = "no";
    begin();
    assert_true(json_flag(try("change", "{}"), "ok", false));
    assert_string_equal(json_string(latest("decision"), "by"), "remembered");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_bad_call_is_explained_and_never_judged),
        rig_test(a_tool_gets_its_defaults_and_the_right_types),
        rig_test(what_cannot_be_audited_does_not_run),
        rig_test(a_hook_can_refuse_and_cannot_allow),
        rig_test(only_a_yes_runs_a_call_that_is_asked_about),
        rig_test(an_answer_counts_only_while_its_call_waits),
        rig_test(always_holds_after_a_resume),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
