/* Input that is piped to a subcommand. */
#include "base/clock.h"
#include "rein/subcommands.h"

enum { PIPED_LIMIT = 16 << 20, BLOCK_SIZE = 1 << 16, PATIENCE_SECONDS = 2 };

int stdin_read(struct buffer *out, const char *if_slow, const char *if_large, struct cancel *cancel,
               struct error *err)
{
    for (double deadline = clock_now() + PATIENCE_SECONDS;;) {
        int ready =
            cancel_poll(cancel, &(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, deadline, err);
        if (ready < 0)
            return -1;
        if (!ready) {
            fprintf(stderr, "rein: waiting for the end of piped input on stdin; %s\n", if_slow);
            deadline = 0;
            continue;
        }
        ssize_t got =
            TEMP_FAILURE_RETRY(read(STDIN_FILENO, buffer_reserve(out, BLOCK_SIZE), BLOCK_SIZE));
        if (got <= 0)
            return got < 0 ? fail(err, "cannot read stdin: %m") : 0;
        buffer_set_length(out, out->length + (size_t)got);
        if (out->length > PIPED_LIMIT)
            return fail_usage(err, "the piped input is over %d MiB; %s", PIPED_LIMIT >> 20,
                              if_large);
    }
}
