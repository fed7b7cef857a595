/* The policy's `approver`: a program that answers in place of the terminal. */
#include "base/process.h"
#include "workflow/workflow.h"

/* Takes the reason. */
static json_object *refuse(char *reason)
{
    scoped(memory) char *owned = reason;
    return json_make("choice", "no", "reason", owned);
}

/* Anything but a clear yes is a no. */
json_object *approver_ask(json_object *approver, json_object *event, struct cancel *cancel)
{
    json_object_object_del(event, "type");
    scoped(memory) const char **argv = json_to_list(json_get(approver, "command"));
    scoped(memory) char *input = text_format("%s\n", json_dump(event));
    /* Not in the workspace, where a tool could have left code for it to pick up. */
    struct process process = {
        .argv = argv, .folder = "/", .input = input, .seconds = json_number(approver, "seconds", 0)
    };
    scoped(process_result) struct process_result result = { 0 };
    struct error err;
    if (process_run(&process, &result, cancel, &err) < 0)
        return refuse(text_format("the approver failed: %s", err.text));

    const char *choice = result.out.length || result.errors.length ? choice_of(&result.out) : "yes";
    if (result.status == 0 && !text_is(choice, "no"))
        return json_make("choice", choice);
    const char *line = buffer_text(&result.out);
    if (text_is_blank(line))
        line = buffer_text(&result.errors);
    return refuse(text_format("the approver said no (exit status %d)%s%.*s", result.status,
                              *line ? ": " : "", (int)strnlen(line, 1000), line));
}
