#include "fakes.h"

static void calls_run_until_there_is_an_answer(void **)
{
    configure("default: allow", "{}");
    begin();
    call("look", "{\"n\":7}");
    say("Seven.");
    assert_int_equal(prompt("go"), 0);
    assert_string_equal(last_told(), "{\"n\":7}");
    assert_string_equal(json_string(latest("end"), "text"), "Seven.");
    assert_int_equal(json_int(latest("end"), "rounds", 0), 2);
}

static void the_limit_on_rounds_stops_a_turn(void **)
{
    configure("default: allow", "{\"limits\":{\"rounds\":2}}");
    begin();
    for (int i = 0; i < 3; i++)
        call("look", "{}");
    assert_int_equal(prompt("go"), FAULT_LIMIT);
    assert_int_equal(json_count(rig.ran), 2);
}

static void a_cut_reply_is_joined_and_an_empty_one_is_no_answer(void **)
{
    configure("default: allow", "{}");
    begin();
    reply_with("One, ", "length");
    say("two.");
    assert_int_equal(prompt("go"), 0);
    assert_string_equal(json_string(latest("end"), "text"), "One, two.");
    for (int i = 0; i < 3; i++)
        say(" ");
    assert_int_equal(prompt("again"), FAULT_FAILED);
    assert_has(json_string(latest("end"), "error"), "empty");
}

static enum job_state wait_to_be_cancelled(struct job *job, struct error *err)
{
    if (job->wake_at == 2) {
        free(job);
        return JOB_FAILED;
    }
    json_push(rig.ran, "step");
    agent_send(rig.agent, json_make("type", "cancel"), err);
    return JOB_RUNNING;
}

static void note_cancel(struct job *job)
{
    job->wake_at = 2;
}

static struct job *start_slowly(const struct call *, const struct sink *, struct error *)
{
    struct job *job = allocate(sizeof *job);
    *job = (struct job){ { { .fd = -1 }, { .fd = -1 } }, 1, wait_to_be_cancelled, note_cancel };
    return job;
}

static void cancel_reaches_a_job_and_every_call_gets_a_result(void **)
{
    configure("default: allow", "{}");
    rig.look.start = start_slowly;
    begin();
    call("look", "{}");
    json_push(json_get(json_last(rig.replies), "calls"),
              json_make("id", "second", "name", "change", "arguments", "{}"));
    assert_int_equal(prompt("go"), FAULT_INTERRUPTED);
    assert_string_equal(json_dump(rig.ran), "[\"step\"]");
    assert_has(json_string(latest("tool_result"), "error"), "not run");
}

static void a_resumed_session_sends_the_same_history(void **)
{
    configure("default: allow", "{}");
    begin();
    call("look", "{}");
    say("One.");
    prompt("go");
    json_object *before = json_get(json_last(rig.requests), "messages");
    begin();
    say("Two.");
    prompt("more");
    json_object *after = json_get(json_last(rig.requests), "messages");
    assert_int_equal(json_count(after), json_count(before) + 2);
    json_each(message, before)
        assert_true(json_object_equal(message, json_at(after, message_index)));
}

static void commands_run_in_order_up_to_one_that_fails(void **)
{
    configure("default: allow", "{}");
    begin();
    struct error err;
    agent_send(rig.agent, json_make("type", "call", "tool", "look"), &err);
    agent_send(rig.agent, json_make("type", "dance"), &err);
    agent_send(rig.agent, json_make("type", "call", "tool", "change"), &err);
    assert_null(agent_run(rig.agent, &err));
    assert_has(err.text, "dance");
    json_object_put(agent_run(rig.agent, &err));
    assert_string_equal(json_dump(rig.ran), "[\"look\"]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(calls_run_until_there_is_an_answer),
        rig_test(the_limit_on_rounds_stops_a_turn),
        rig_test(a_cut_reply_is_joined_and_an_empty_one_is_no_answer),
        rig_test(cancel_reaches_a_job_and_every_call_gets_a_result),
        rig_test(a_resumed_session_sends_the_same_history),
        rig_test(commands_run_in_order_up_to_one_that_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
