#include "serve/program.h"

#include "base/signals.h"

static int launch(char **argv, const struct flag *own, program_fn *run, struct error *err)
{
    scoped(flags) struct flags flags = { 0 };
    if (flags_parse(&flags, argv, (const struct flag *[]){ own, NULL }, err) < 0)
        return -1;
    if (!flags.word_count)
        return fail_usage(err, "this program is part of rein; see `rein --help`");
    struct cancel *stop = signals_catch(err);
    scoped(config) struct config *config = stop ? config_load(&flags, err) : NULL;
    return config ? run(&(struct launch){ &flags, flags.words + 1, flags.word_count - 1, config, stop }, err) : -1;
}

int program_main(char **argv, const struct flag *flags, program_fn *run)
{
    struct error err = { 0 };
    return exit_status(launch(argv, flags, run, &err), &err);
}
