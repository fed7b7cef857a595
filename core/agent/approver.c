/* The policy's `approver`: a program that answers in place of the terminal. */
#include "agent/approve.h"
#include "api/consent.h"
#include "base/process.h"
#include "base/text.h"

struct answer approver_ask(json_object *approver, json_object *question, struct cancel *cancel)
{
    scoped(memory) const char **argv = json_to_list(json_get(approver, "command"));
    scoped(memory) char *input = text_format("%s\n", json_dump(question));
    /* Not in the workspace, where a tool could have left code for it to pick up. */
    struct process process = {
        .argv = argv, .folder = "/", .input = input, .seconds = json_number(approver, "seconds", 0)
    };
    scoped(process_result) struct process_result result = { 0 };
    struct error err;
    if (process_run(&process, &result, cancel, &err) < 0)
        return (struct answer){ ANSWER_NO, text_format("the approver failed: %s", err.text) };

    struct answer answer = consent_read(&result.out);
    if (!result.out.length && !result.errors.length)
        answer.kind = ANSWER_YES;
    if (result.status == 0 && answer.kind != ANSWER_NO)
        return answer;
    const char *line = buffer_text(&result.out);
    if (text_is_blank(line))
        line = buffer_text(&result.errors);
    return (struct answer){ ANSWER_NO, text_format("the approver said no (exit status %d)%s%.*s",
                                                   result.status, *line ? ": " : "",
                                                   (int)strnlen(line, 1000), line) };
}
