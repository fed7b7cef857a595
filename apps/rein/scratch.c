#include "rein/scratch.h"

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

int folder_copy(const char *from, const char *to, struct error *err)
{
    struct process copy = { .argv = (const char *[]){ "cp", "-aT", "--reflink=auto", "--", from, to,
                                                      NULL } };
    scoped(process_result) struct process_result result = { 0 };
    if (process_run(&copy, &result, NULL, err) < 0)
        return -1;
    return result.status ? fail(err, "cannot copy %s: %.500s", from, buffer_text(&result.errors))
                         : 0;
}

static void withdraw_grants(struct config *config)
{
    config->commands_have_network = false;
    each_mount(mount, config)
        mount->writable = false;
    each_entry(entry, config) {
        entry->grants.network = false;
        drop_strings(&entry->grants.write);
        entry->grants.write = (struct strings){ 0 };
    }
}

int scratch_make(struct scratch *scratch, const struct config *config, const char *original,
                 bool keeps_grants, struct error *err)
{
    scoped(memory) char *pattern =
        text_format("%s/rein-scratch-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    if (!mkdtemp(pattern) || !(scratch->folder = realpath(pattern, NULL)))
        return fail(err, "cannot make %s: %m; set TMPDIR to a folder that you can write", pattern);
    scoped(memory) char *workspace = path_absolute(scratch->folder, "workspace"),
                        *git = path_absolute(workspace, ".git");
    if ((original ? folder_copy(original, workspace, err) : folder_make(workspace, err)) < 0)
        return -1;
    unlink(git); /* as a file or a link, it leads back to the real repository */
    scratch->terminal.config = config_copy(config, workspace);
    scratch->terminal.config->trusted =
        original && config->trusted && text_is(original, config->workspace);
    if (!keeps_grants)
        withdraw_grants(scratch->terminal.config);
    return 0;
}

void drop_scratch(struct scratch *scratch)
{
    drop_terminal(&scratch->terminal);
    if (scratch->folder)
        folder_remove(scratch->folder, &(struct error){ 0 });
    free(scratch->folder);
}
