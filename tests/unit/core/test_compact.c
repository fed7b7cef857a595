#include "fakes.h"

static void overflow(void)
{
    json_push(rig.replies, json_make("overflow", (bool)true));
}

static void work_until_it_overflows(void)
{
    configure("default: allow", "{}");
    begin();
    for (int i = 0; i < 8; i++)
        call("look", "{\"n\":4242}");
    overflow();
}

static void older_messages_become_a_summary_and_the_task_stays(void **)
{
    work_until_it_overflows();
    say("Much was seen.");
    say("Done.");
    assert_int_equal(prompt("Count the sheep."), 0);
    json_object *messages = json_get(json_last(rig.requests), "messages");
    assert_has(json_string(json_at(messages, 0), "text"), "Count the sheep.");
    assert_has(json_string(json_at(messages, 0), "text"), "Much was seen.");
    assert_in_range(json_count(messages), 1, 8);
    assert_false(event_is(json_at(messages, 1), "tool_result"));
}

static void an_empty_summary_replaces_nothing(void **)
{
    work_until_it_overflows();
    say("");
    assert_int_equal(prompt("go"), FAULT_FAILED);
    say("Done.");
    prompt("again");
    assert_null(latest("compaction"));
    assert_int_equal(json_count(json_get(json_last(rig.requests), "messages")), 18);
}

static void a_nearly_full_window_is_compacted_before_the_request(void **)
{
    configure("default: allow", "{\"providers\":{\"fake\":{\"context_window\":8000}}}");
    begin();
    call("look", "{}");
    json_set(json_last(rig.replies), "usage", json_make("input", 6500, "output", 10));
    say("Summary.");
    say("Done.");
    assert_int_equal(prompt("go"), 0);
    assert_string_equal(json_string(latest("compaction"), "summary"), "Summary.");
    assert_int_equal(json_int(json_at(rig.requests, 1), "tools", -1), 0);
}

static void a_task_too_large_by_itself_is_a_limit(void **)
{
    configure("default: allow", "{}");
    begin();
    overflow();
    assert_int_equal(prompt("go"), FAULT_LIMIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(older_messages_become_a_summary_and_the_task_stays),
        rig_test(an_empty_summary_replaces_nothing),
        rig_test(a_nearly_full_window_is_compacted_before_the_request),
        rig_test(a_task_too_large_by_itself_is_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
