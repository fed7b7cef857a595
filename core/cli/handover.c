#include "cli/handover.h"

#include "base/places.h"

int hand_over(const char *name, const struct invocation *invocation, struct error *err)
{
    scoped(memory) char *part = text_format("libexec/rein/rein-%s", name);
    scoped(memory) char *program = place_installed(part);
    if (cancel_check(invocation->cancel, err) < 0)
        return -1;
    execv(program, invocation->flags->argv);
    return fail(err, "cannot start %s: %m; install rein again", program);
}
