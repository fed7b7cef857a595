#include "starter/program.h"

#include <sys/resource.h>

#include "api/agent.h"
#include "base/file.h"
#include "base/text.h"
#include "starter/signals.h"

static int launch(char **argv, const struct flag *own, program_fn *run, struct error *err)
{
    scoped(flags) struct flags flags = { 0 };
    if (flags_parse(&flags, argv, (const struct flag *[]){ own, NULL }, err) < 0)
        return -1;
    if (!flags.word_count)
        return fail_usage(err, "this program is part of rein; see `rein --help`");
    struct cancel *stop = signals_catch(err);
    scoped(config) struct config *config = stop ? flags_load_config(&flags, err) : NULL;
    return config ? run(&(struct launch){ &flags, flags.words + 1, flags.word_count - 1, config,
                                          stop },
                        err)
                  : -1;
}

int program_main(char **argv, const struct flag *flags, program_fn *run)
{
    struct error err = { 0 };
    return exit_status(launch(argv, flags, run, &err), &err);
}

int program_check_setup(const struct launch *launch, struct error *err)
{
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ descriptors.rlim_max, descriptors.rlim_max });
    scoped(memory) char *pattern = text_format("%s/rein-trial-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    scoped(memory) char *workspace = mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;
    if (!workspace)
        return fail(err, "cannot make %s: %m; set TMPDIR to a folder that you can write", pattern);
    scoped(config) struct config *config = config_copy(launch->config, workspace);
    struct agent *agent =
        agent_open(config, &(struct agent_options){ .cancel = launch->stop }, err);
    int status = agent ? 0 : -1;
    drop_agent(&agent);
    folder_remove(workspace, &(struct error){ 0 });
    return status;
}
