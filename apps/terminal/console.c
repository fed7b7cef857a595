#include "base/text.h"
#include "terminal/terminal.h"

int console_open(struct console *console, const struct invocation *invocation,
                 enum terminal_mode mode, struct agent_options options, struct error *err)
{
    const struct flags *flags = invocation->flags;
    if (!console->config && !(console->config = flags_load_config(flags, err)))
        return -1;
    if (flags_count(flags, "continue") && flags_count(flags, "session"))
        return fail_usage(err, "--continue and --session both choose a session; give one");
    scoped(memory) char *latest = NULL;
    if (flags_count(flags, "continue") &&
        !(latest = session_latest(console->config->workspace, err)))
        return -1;

    console->terminal = terminal_open(console->config, mode, invocation->cancel);
    if (console->config->ignored)
        text_print(
            stderr,
            "rein: this workspace's .rein/ is not trusted, so it can only tighten the policy; "
            "`rein trust` shows it\n");
    options.cancel = invocation->cancel;
    options.session = latest ?: flags_value(flags, "session");
    options.yes |= flags_count(flags, "yes") > 0;
    console->agent = terminal_open_agent(console->terminal, console->config, options, err);
    return console->agent ? 0 : -1;
}

void drop_console(struct console *console)
{
    drop_agent(&console->agent);
    drop_terminal(&console->terminal);
    drop_config(&console->config);
}
