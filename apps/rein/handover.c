/* Commands whose work is done by a program of their own. */
#include "api/places.h"
#include "base/text.h"
#include "starter/own_flags.h"
#include "terminal/command.h"

/* Become libexec/rein/rein-COMMAND, with the same arguments. */
static int hand_over(const struct invocation *invocation, struct error *err)
{
    const char *name = invocation->flags->words[0] ?: chat_command.name;
    scoped(memory) char *part = text_format("libexec/rein/rein-%s", name);
    scoped(memory) char *program = place_installed(part);
    if (cancel_check(invocation->cancel, err) < 0)
        return -1;
    execv(program, invocation->flags->argv);
    return fail(err, "cannot start %s: %m; install rein again", program);
}

const struct command chat_command = { "chat", "", "Chat in the terminal", NULL, hand_over };
const struct command serve_command = { "serve", "[--listen HOST:PORT]", "Serve sessions over HTTP",
                                       serve_flags, hand_over };
const struct command guest_command = { "guest", "[FOLDER]",
                                       "Build the guest of the microvm back end", NULL, hand_over };
const struct command mcp_command = { "mcp", "",
                                     "Serve the chosen plugins to an MCP client, over stdio", NULL,
                                     hand_over };
const struct command batch_command = { "batch", "TASKS.jsonl --out DIR",
                                       "Run many tasks side by side", batch_flags, hand_over };
