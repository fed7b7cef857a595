#include "sandbox/backends/bwrap/bwrap.h"

#include <dlfcn.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/file.h>

#include "sandbox/gate_plan.h"
#include "sandbox/packages.h"
#include "sandbox/proxy/plan.h"
#include "sandbox/repository.h"
#include "sandbox/supervisor/protocol.h"

static void add_system(const struct layout *layout, struct bwrap_mounts *mounts)
{
    each_string(path, layout->system) {
        char target[PATH_MAX] = "";
        bool is_top_link = !strchr(path + 1, '/') &&
                           readlink(path, target, sizeof target - 1) > 0 &&
                           text_starts(target + (*target == '/'), "usr/");
        mount_add(mounts, is_top_link ? "--symlink" : "--ro-bind", is_top_link ? target : path,
                  path);
    }
}

static void add_grants(const struct layout *layout, const char *plugin, struct bwrap_mounts *mounts)
{
    each_reach(part, layout->repository) if (repository_adds(layout, part, plugin))
        mount_add(mounts, part->writable ? "--bind" : "--ro-bind", part->outside, part->inside);
    each_reach(reach, *layout->view)
    {
        bool is_other_name = path_within(reach->inside, layout->plan->folder);
        if (reach_is_for(reach, plugin) && !is_other_name)
            mount_add(mounts, reach->writable ? "--bind" : "--ro-bind", reach->outside,
                      reach->inside);
    }
}

/* Only on a file system of the sandbox's own, and where it is in the way of no mount. */
static bool add_link(struct bwrap_mounts *mounts, const char *target, const char *link)
{
    const struct bwrap_mount *around = NULL;
    for (size_t i = 0; i < mounts->count; i++) {
        const struct bwrap_mount *mount = &mounts->items[i];
        if (path_within(mount->to, link))
            return false;
        if (path_within(link, mount->to) && (!around || strlen(mount->to) >= strlen(around->to)))
            around = mount;
    }
    if (around && !text_is(around->flag, "--tmpfs"))
        return false;
    mount_add(mounts, "--symlink", target, link);
    return true;
}

/* The names by which the user knows the workspace and the home, and the loans in that. */
static void add_links(const struct setup *setup, const struct supervisor_needs *needs,
                      struct bwrap_mounts *mounts)
{
    const struct config *config = setup->plan->config;
    const char *home = stand_in_home(setup, false);
    scoped(memory) char *real_home = home ? NULL : realpath(home_folder(), NULL);
    if (real_home)
        add_link(mounts, real_home, home_folder());
    if (config->workspace_name)
        add_link(mounts, config->workspace, config->workspace_name);
    each_loan(loan, &setup->layout)
    {
        scoped(memory) char *link = home ? path_absolute(home, loan->place) : NULL;
        if (link && loan_is_made(loan, setup->has_gate, needs->network) &&
            add_link(mounts, loan->mounted, link) && loan->kind == LOAN_PACKAGES &&
            !paths_cover(&setup->layout.system, loan->mounted))
            mount_add(mounts, "--ro-bind-try", loan->from, loan->mounted);
    }
}

/* Parents come before what is mounted in them; of two mounts on one path, the later wins. */
static int by_depth(const void *left, const void *right)
{
    const struct bwrap_mount *a = left, *b = right;
    return (int)(strlen(a->to) - strlen(b->to)) ?: (int)(a->index - b->index);
}

static void add_mounts(const struct setup *setup, struct strings *command,
                       struct bwrap_mounts *mounts)
{
    qsort(mounts->items, mounts->count, sizeof *mounts->items, by_depth);
    scoped(memory) char *size =
        text_format("%jd", (intmax_t)setup->plan->config->limits.tmp_mb << 20);
    scoped(strings) struct strings hidden = { 0 };
    for (size_t i = 0; i < mounts->count; i++) {
        const struct bwrap_mount *mount = &mounts->items[i];
        if (paths_cover(&hidden, mount->to))
            continue;
        if (text_is(mount->from, setup->layout.empty))
            strings_add(&hidden, mount->to);
        if (text_is(mount->flag, "--tmpfs"))
            add_texts(command, "--size", size);
        add_texts(command, mount->flag, mount->from);
        add_texts(command, mount->to);
    }
}

/* Gives a lock on the session's layer: two sandboxes that wrote it at once would corrupt it. */
static int add_image(struct setup *setup, struct strings *options, struct error *err)
{
    scoped(memory) char *upper = path_absolute(setup->plan->folder, "layer/upper");
    scoped(memory) char *work = path_absolute(setup->plan->folder, "layer/work");
    if (root_image_prepare(&setup->image, setup->settings.image, &setup->layout, err) < 0 ||
        folder_make(upper, err) < 0 || folder_make(work, err) < 0)
        return -1;
    scoped(fd) int lock = open(upper, O_RDONLY | O_CLOEXEC);
    if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) < 0)
        return fail(err,
                    "this session's image layer is in use by its running environment; let that "
                    "command finish, or end it with `rein sessions stop`");
    add_texts(options, "--uid", "0", "--gid", "0", "--overlay-src", setup->image.root, "--overlay",
              upper, work, "/");
    return take_fd(&lock);
}

/* In an image, rein-host and its plugins run on this machine's loader and libraries. */
static void add_loader(struct bwrap_mounts *mounts, struct strings *program)
{
    Dl_info loader, library;
    dladdr((void *)getauxval(AT_BASE), &loader); // NOLINT(performance-no-int-to-ptr)
    dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &library);
    scoped(memory) char *folder = path_parent(library.dli_fname);
    mount_add(mounts, "--ro-bind", folder, INSIDE_LIBRARIES);
    mount_add(mounts, "--ro-bind", loader.dli_fname, "/run/rein/loader");
    add_texts(program, "/run/rein/loader", "--inhibit-cache", "--library-path", INSIDE_LIBRARIES);
}

/* With no `needs`, as for a probe, only the least that can work. */
static int add_files(struct setup *setup, const struct supervisor_needs *needs,
                     struct bwrap_mounts *mounts, struct error *err)
{
    if (!needs || !needs->image)
        add_system(&setup->layout, mounts);
    else if (needs->network)
        mount_add(mounts, "--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf");
    scoped(memory) char *libexec = place_installed("libexec/rein");
    mount_add(mounts, "--proc", NULL, "/proc");
    mount_add(mounts, "--dev", NULL, "/dev");
    mount_add(mounts, "--tmpfs", NULL, "/dev/shm");
    mount_add(mounts, "--tmpfs", NULL, "/tmp");
    mount_add(mounts, "--tmpfs", NULL, "/run/rein");
    mount_add(mounts, "--ro-bind", libexec, INSIDE_LIBEXEC);
    mount_add(mounts, "--ro-bind", setup->layout.settings, INSIDE_SETTINGS);
    if (!needs)
        return 0;
    mount_add(mounts, "--tmpfs", NULL, INSIDE_SCRATCH);
    if (setup->has_gate) {
        mount_add(mounts, "--bind", setup->layout.gate, INSIDE_GATE);
        mount_add(mounts, "--bind", setup->layout.undo, INSIDE_UNDO);
    }
    if (stand_in_home(setup, needs->image)) {
        scoped(memory) char *home = path_absolute("/", home_folder());
        mount_add(mounts, "--tmpfs", NULL, home);
    }
    add_grants(&setup->layout, needs->plugin, mounts);
    if (!needs->image) /* whose files are its own */
        add_links(setup, needs, mounts);
    if (packages_prepare(&setup->layout, err) < 0)
        return -1;
    masks_add(setup, needs, mounts);
    return 0;
}

static int launch(struct setup *setup, const struct supervisor_needs *needs,
                  struct bwrap_extras extras, struct supervisor *supervisor, struct error *err)
{
    scoped(strings) struct strings command = { 0 }, options = extras.options,
                                   program = extras.program;
    scoped(mounts) struct bwrap_mounts mounts = extras.mounts;
    bool in_image = needs && needs->image;
    scoped(fd) int lock = in_image ? add_image(setup, &options, err) : -1;
    if (in_image && lock < 0)
        return -1;
    if (needs && !setup->has_gate)
        workspace_reserve(&setup->workspace);
    scoped(memory) char *bwrap = trusted_program(setup->layout.view, "bwrap");
    if (!bwrap)
        return fail(err, "bwrap is not on PATH, or only where tools could change it; install the "
                         "package bubblewrap, or work in another folder");
    if (!program.count) {
        add_texts(&program, INSIDE_LIBEXEC "/rein-supervisor");
        if (in_image)
            add_loader(&mounts, &program);
        add_texts(&program, INSIDE_LIBEXEC "/rein-host");
    }
    if (add_files(setup, needs, &mounts, err) < 0)
        return -1;

    add_texts(&command, bwrap, "--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop",
              "ALL", "--new-session", "--as-pid-1");
    if (needs && needs->network)
        add_texts(&command, "--share-net");
    each_string(option, options)
        strings_add(&command, option);
    add_mounts(setup, &command, &mounts);
    add_texts(&command, "--remount-ro", "/dev", "--remount-ro", "/run/rein");
    if (!in_image)
        add_texts(&command, "--remount-ro", "/");
    add_texts(&command, "--chdir", "/");
    each_string(word, program)
        strings_add(&command, word);
    return supervisor_launch(setup, &command, lock, needs && needs->lasting, supervisor, err);
}

int bwrap_start(struct setup *setup, const struct supervisor_needs *needs,
                struct bwrap_extras extras, struct supervisor *supervisor, struct error *err)
{
    if (launch(setup, needs, extras, supervisor, err) == 0)
        return 0;
    if (strstr(err->text, "Unknown option --overlay"))
        fail_usage(err, "sandbox.image needs bubblewrap 0.11 or later; install a newer one");
    return fail_within(err, "cannot start the sandbox: ");
}

int bwrap_probe(struct setup *setup, struct error *err)
{
    struct supervisor probe = { .control = -1 };
    int status = launch(setup, NULL, (struct bwrap_extras){ 0 }, &probe, err);
    supervisor_close(&probe, false);
    return status;
}

static int check(const struct setup *setup, const struct supervisor_needs *, struct error *err)
{
    return layout_check(&setup->layout, err);
}

static int start(struct setup *setup, const struct supervisor_needs *needs,
                 struct supervisor *supervisor, struct error *err)
{
    return bwrap_start(setup, needs, (struct bwrap_extras){ 0 }, supervisor, err);
}

static json_object *report(const struct setup *setup)
{
    scoped(memory) char *plugins = backend_plugin_phrase();
    scoped(memory) char *rules =
        backend_gate_phrase(setup, "Masks cover the denied files that exist at the start.");
    return json_make("backend", "bwrap", "files",
                     "the system read-only; the workspace writable; a /tmp and a home of its own",
                     "path rules", rules, "network", network_phrase(setup, "a loopback of its own"),
                     "processes", "a namespace of their own", "plugins", plugins);
}

const struct backend bwrap_backend = {
    "bwrap",
    1,
    PROVIDES_CONFINEMENT | PROVIDES_MOUNTS | PROVIDES_PROCESS_LIMIT | PROVIDES_TERMINAL,
    .check = check,
    .start = start,
    .report = report,
    .find_exposed = masks_find_exposed,
};
