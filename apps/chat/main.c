/* rein-chat: the conversation in a terminal, and its slash commands. */
#include "chat/editor.h"
#include "terminal/draw.h"
#include "terminal/terminal.h"

struct chat {
    struct terminal terminal;
    json_object *prompt; /* the next command of that type */
    bool is_exec, is_over;
};

static void drop_chat(struct chat *chat)
{
    drop_terminal(&chat->terminal);
    json_object_put(chat->prompt);
}

static int show_help(struct chat *chat, const char *, struct error *);

static int show_tools(struct chat *chat, const char *, struct error *)
{
    const struct tools *tools = agent_offered(chat->terminal.agent);
    for (size_t i = 0; i < tools->count; i++) {
        screen_print(chat->terminal.screen, BOLD, "%-14s ", tools->items[i]->name);
        screen_put_brief(chat->terminal.screen, PLAIN, tools->items[i]->description, 0);
        screen_end_line(chat->terminal.screen);
    }
    return 0;
}

static int choose_model(struct chat *chat, const char *name, struct error *err)
{
    if (*name &&
        agent_do(chat->terminal.agent, json_make("type", "model", "name", name), NULL, err) < 0)
        return -1;
    screen_print(chat->terminal.screen, PLAIN, "%s\n", agent_model(chat->terminal.agent));
    return 0;
}

static int show_usage(struct chat *chat, const char *, struct error *)
{
    scoped(json) json_object *usage = agent_usage(chat->terminal.agent);
    draw_usage(chat->terminal.screen, PLAIN, usage);
    screen_print(chat->terminal.screen, PLAIN, "\ncontext: about %jd tokens",
                 (intmax_t)json_int(usage, "context", 0));
    if (json_has(usage, "window"))
        screen_print(chat->terminal.screen, PLAIN, " of %jd",
                     (intmax_t)json_int(usage, "window", 0));
    return 0;
}

static int quit(struct chat *chat, const char *, struct error *)
{
    chat->is_over = true;
    return 0;
}

static const struct slash {
    const char *name, *help; /* with no help, it is only another name */
    int (*run)(struct chat *chat, const char *argument, struct error *err);
    const char *done; /* with no `run`, the command of its name is sent, and this is said after */
} slashes[] = {
    { "/help", "Show this", .run = show_help },
    { "/tools", "List the tools", .run = show_tools },
    { "/model", "Show the model, or change it: /model PROVIDER/NAME", .run = choose_model },
    { "/usage", "Show the tokens and cost so far", .run = show_usage },
    { "/compact", "Replace older messages with a summary", .done = "" },
    { "/reset", "Forget the conversation", .done = "The conversation is reset.\n" },
    { "/reload", "Load rebuilt plugins", .done = "The plugins are reloaded.\n" },
    { "/quit", "Leave, as Ctrl+D does", .run = quit },
    { "/exit", NULL, .run = quit },
};

static int show_help(struct chat *chat, const char *, struct error *)
{
    for (size_t i = 0; i < countof(slashes); i++)
        if (slashes[i].help)
            screen_print(chat->terminal.screen, PLAIN, "%-10s %s\n", slashes[i].name,
                         slashes[i].help);
    screen_print(chat->terminal.screen, PLAIN,
                 "!COMMAND   Run your own command in the sandbox\n"
                 "Ctrl+E     On an empty line, switch between chat and exec\n"
                 "Alt+Enter  Start another line\n"
                 "Ctrl+C     Stop the turn\n");
    return 0;
}

static int obey(struct chat *chat, const struct slash *slash, const char *argument,
                struct error *err)
{
    if (slash->run)
        return slash->run(chat, argument, err);
    if (agent_do(chat->terminal.agent, json_make("type", slash->name + 1), NULL, err) < 0)
        return -1;
    screen_print(chat->terminal.screen, DIM, "%s", slash->done);
    return 0;
}

static int run_slash(struct chat *chat, char *line, struct error *err)
{
    struct guess guess = { .word = strsep(&line, " ") };
    for (size_t i = 0; i < countof(slashes); i++) {
        if (text_is(slashes[i].name, guess.word))
            return obey(chat, &slashes[i], line ? line + strspn(line, " ") : "", err);
        guess_offer(&guess, slashes[i].name);
    }
    return fail(err, "there is no %s; try %s", guess.word, guess.best ?: "/help");
}

static int run_own_command(struct chat *chat, const char *command, struct error *err)
{
    int status =
        attach_shell(chat->terminal.agent, text_is_blank(command) ? NULL : command, false, err);
    if (status > 0)
        screen_print(chat->terminal.screen, DIM, "exit status %d\n", status);
    return status;
}

/* A message may well start with a path, such as /etc/hosts. */
static bool is_slash(const char *line)
{
    return *line == '/' && strchr(" ", line[1 + strspn(line + 1, "abcdefghijklmnopqrstuvwxyz")]);
}

static int take_line(struct chat *chat, char *line, struct error *err)
{
    if (text_is_blank(line))
        return 0;
    if (is_slash(line))
        return run_slash(chat, line, err);
    if (*line == '!' || chat->is_exec)
        return run_own_command(chat, line + (*line == '!'), err);
    json_object *command = json_copy(chat->prompt);
    json_set(command, "text", line);
    json_object_object_del(chat->prompt, "files"); /* they go with the first message alone */
    return agent_do(chat->terminal.agent, command, NULL, err);
}

static int converse(struct chat *chat, struct cancel *cancel, struct error *err)
{
    scoped(editor) struct editor *editor = editor_open(cancel);
    while (!chat->is_over && terminal_check(&chat->terminal, err) == 0) {
        screen_status(chat->terminal.screen, NULL);
        screen_end_line(chat->terminal.screen);
        screen_flush(chat->terminal.screen);
        cancel_reset(cancel);
        if (asked_to_quit())
            return FAULT_INTERRUPTED;
        scoped(memory) char *typed = buffer_take(&chat->terminal.typed), *line = NULL;
        enum editor_outcome outcome =
            editor_read(editor, chat->is_exec ? "exec$ " : "> ", typed, &line);
        chat->is_exec ^= outcome == EDITOR_SWITCH;
        chat->is_over = outcome == EDITOR_END;
        if (outcome == EDITOR_CANCELLED && !isatty(STDIN_FILENO))
            return FAULT_INTERRUPTED;
        if (line && take_line(chat, line, err) < 0)
            screen_aside(chat->terminal.screen, RED, "rein: %s", err->text);
    }
    return chat->is_over ? 0 : -1;
}

static int run(const struct invocation *invocation, struct error *err)
{
    enum terminal_mode mode = invocation->json ? TERMINAL_JSON : TERMINAL_CHAT;
    scoped(chat) struct chat chat = { .terminal.mode = mode };
    if (invocation->word_count)
        return fail_usage(err, "a chat takes no prompt; give one to `rein run`");
    if (!(chat.prompt = prompt_from_flags(invocation->flags, err)) ||
        terminal_open(&chat.terminal, invocation, err) < 0)
        return -1;
    const struct agent *agent = chat.terminal.agent;
    screen_print(chat.terminal.screen, BOLD, "rein %s", REIN_VERSION);
    screen_print(chat.terminal.screen, DIM,
                 " · %s · %zu tools · session %s\n/help lists the commands.\n", agent_model(agent),
                 agent_offered(agent)->count, agent_session(agent)->id);
    return converse(&chat, invocation->cancel, err);
}

int main(int, char **argv)
{
    return program_main(argv, NULL, run);
}
