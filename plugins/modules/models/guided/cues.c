/* What a guided model is told to do next, by what it has done. */
#include "models/guided/guided.h"

enum { COMMAND_SHOWN = 200, NAMES_SHOWN = 5 };

/* By its first word. A wrong no costs only a hint, while a wrong yes would prompt an edit. */
static bool asks_for_change(const char *task)
{
    static const char *const verbs[] = { "fix ",    "correct ", "change ",  "edit ",
                                         "update ", "rename ",  "replace ", "rewrite " };
    task += strncasecmp(task, "please ", strlen("please ")) == 0 ? strlen("please ") : 0;
    for (size_t i = 0; i < countof(verbs); i++)
        if (strncasecmp(task, verbs[i], strlen(verbs[i])) == 0)
            return true;
    return false;
}

/* Left alone, a model stops after one file of several, or looks for more to change in that one. */
static void add_cue_after_change(struct buffer *out, const struct trail *trail)
{
    int count = 0;
    json_each_member(path, line, trail->unchanged)
        if (count++ < NAMES_SHOWN)
            buffer_printf(out, "%s%s", count > 1 ? ", " : "\nThe search also found ", path);
    if (count)
        buffer_add_text(out, ". Change those of these that the task needs, one at a time.");
    else if (trail->failed_command && strlen(trail->failed_command) < COMMAND_SHOWN)
        buffer_printf(out, "\nRun `%s` again, to see whether it works now.", trail->failed_command);
    else
        buffer_add_text(
            out, "\nIf that has done it, finish now. Change nothing that it does not ask for.");
}

void add_cue(struct buffer *out, const struct request *request, const struct trail *trail,
             json_object *result, bool is_surveyed)
{
    const char *name = json_string(result, "name");
    const char *text = json_string(result, "text") ?: "";
    bool is_ok = json_flag(result, "ok", false);
    if (is_ok && is_file_tool(request, name, "edit_file write_file"))
        return strstr(text, "syntax now looks broken")
                   ? buffer_add_text(out, "\nMend the file's syntax first.")
                   : add_cue_after_change(out, trail);
    if (!is_ok && !is_surveyed && is_file_tool(request, name, "read_file") &&
        strstr(text, strerror(ENOENT)))
        return buffer_add_text(out, "\nIf what the task is about is not there, do not make it up: "
                                    "finish, and say what is missing.");
    /* It can write a text as it should be far better than it can point at what is wrong. */
    if (is_ok && is_file_tool(request, name, "read_file") && asks_for_change(trail->task) &&
        json_object_object_length(trail->seen) == 1)
        buffer_add_text(out, json_text_length(json_get(result, "text")) < THOUGHT_LIMIT
                                 ? "\nIn your thought, first write out how the whole text should "
                                   "read once the task is done. Then say what differs."
                                 : "\nIn your thought, first write out how the lines that matter "
                                   "should read once the task is done.");
    else if (is_surveyed) /* or it takes the survey's reading for the start of an edit */
        buffer_add_text(out, "\nIn your thought, first say what the task asks for, and which of "
                             "your tools does that. Not every task needs an edit.");
}

static bool says_any(const char *answer, const char *claims)
{
    scoped(strings) struct strings words = mentioned_words(answer);
    each_string(word, words)
        if (text_among(word, claims))
            return true;
    return false;
}

const char *objection_to_answer(const struct trail *trail, const char *answer)
{
    if (!trail->has_run && says_any(answer, "committed pushed merged reverted compiled"))
        return "No command has succeeded so far. If the task needs one, run it now. If it does "
               "not, or cannot be done, finish and say so.";
    if (!trail->has_acted &&
        says_any(answer, "fixed Fixed changed updated Updated renamed added replaced corrected "
                         "created resolved"))
        return "You have changed nothing so far. If the task asks for a change, make it now with a "
               "tool. If it asks only for an answer, or cannot be done, finish and say so.";
    return NULL;
}
