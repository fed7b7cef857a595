/* The bubblewrap back end: the file system and namespaces that a supervisor starts in. */
#include <dlfcn.h>
#include <limits.h>
#include <sys/auxv.h>

#include "api/places.h"
#include "base/file.h"
#include "sandbox/state.h"

static void add_system(const struct sandbox *sandbox, json_object *mounts)
{
    json_each(folder, sandbox->layout.system) {
        const char *path = json_text(folder);
        char target[PATH_MAX] = "";
        bool is_top_link = !strchr(path + 1, '/') &&
                           readlink(path, target, sizeof target - 1) > 0 &&
                           text_starts(target + (*target == '/'), "usr/");
        mount_add(mounts, is_top_link ? "--symlink" : "--ro-bind", is_top_link ? target : path,
                  path);
    }
}

static void add_grants(const struct sandbox *sandbox, const char *plugin, json_object *mounts)
{
    for (size_t i = 0; i < sandbox->view.count; i++) {
        const struct reach *reach = &sandbox->view.reaches[i];
        bool is_other_name = path_within(reach->inside, sandbox->plan.folder);
        if (reach_is_for(reach, plugin) && !is_other_name)
            mount_add(mounts, reach->writable ? "--bind" : "--ro-bind", reach->outside,
                      reach->inside);
    }
}

/* Parents come before what is mounted in them; of two mounts on one path, the later wins. */
static int by_depth(const void *left, const void *right, void *mounts)
{
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    size_t a_length = json_text_length(json_at(json_at(mounts, a), 2));
    size_t b_length = json_text_length(json_at(json_at(mounts, b), 2));
    return a_length != b_length ? (a_length > b_length) - (a_length < b_length) : (a > b) - (a < b);
}

static void add_mounts(const struct sandbox *sandbox, json_object *command, json_object *mounts)
{
    size_t count = json_count(mounts);
    scoped(memory) size_t *order = allocate((count + 1) * sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_depth, mounts);

    scoped(memory) char *size =
        text_format("%lld", (long long)sandbox_limit(sandbox, "tmp_mb") << 20);
    scoped(memory) char *blank = sandbox_path(sandbox, "empty");
    scoped(json) json_object *hidden = json_object_new_array();
    for (size_t i = 0; i < count; i++) {
        json_object *mount = json_at(mounts, order[i]);
        const char *from = json_text(json_at(mount, 1)), *to = json_text(json_at(mount, 2));
        if (paths_cover(hidden, to))
            continue;
        if (text_is(from, blank))
            json_push(hidden, to);
        if (text_is(json_text(json_at(mount, 0)), "--tmpfs"))
            json_push_texts(command, "--size", size);
        json_each(word, mount)
            if (word)
                json_push(command, json_object_get(word));
    }
}

/* In an image, rein-host and its plugins run on the host's loader and libraries. */
static void add_host_in_image(json_object *mounts, json_object *host)
{
    Dl_info loader, library;
    dladdr((void *)getauxval(AT_BASE), &loader); // NOLINT(performance-no-int-to-ptr)
    dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &library);
    scoped(memory) char *folder = path_parent(library.dli_fname);
    mount_add(mounts, "--ro-bind", folder, INSIDE_LIBRARIES);
    mount_add(mounts, "--ro-bind", loader.dli_fname, "/run/rein/loader");
    json_push_texts(host, "/run/rein/loader", "--inhibit-cache", "--library-path",
                    INSIDE_LIBRARIES);
}

json_object *bwrap_command(struct sandbox *sandbox, const struct cell_needs *needs,
                           struct error *err)
{
    scoped(memory) char *bwrap = trusted_program(&sandbox->view, "bwrap");
    if (!bwrap)
        return fail(err, "bwrap is not on PATH; install the package bubblewrap"), NULL;
    scoped(json) json_object *command = json_object_new_array(), *mounts = json_object_new_array();
    scoped(json) json_object *host = json_object_new_array();
    json_push_texts(command, bwrap, "--unshare-all", "--unshare-user", "--disable-userns",
                    "--cap-drop", "ALL", "--new-session", "--as-pid-1");
    if (needs && needs->network)
        json_push_texts(command, "--share-net");

    bool in_image = needs && needs->image;
    if (in_image) {
        scoped(memory) char *upper = sandbox_path(sandbox, "layer/upper");
        scoped(memory) char *work = sandbox_path(sandbox, "layer/work");
        json_push_texts(command, "--uid", "0", "--gid", "0", "--overlay-src", sandbox->image.root,
                        "--overlay", upper, work, "/");
        add_host_in_image(mounts, host);
        if (needs->network)
            mount_add(mounts, "--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf");
    } else {
        add_system(sandbox, mounts);
    }
    scoped(memory) char *libexec = place_installed("libexec/rein");
    scoped(memory) char *settings = sandbox_path(sandbox, "settings");
    mount_add(mounts, "--proc", NULL, "/proc");
    mount_add(mounts, "--dev", NULL, "/dev");
    mount_add(mounts, "--tmpfs", NULL, "/dev/shm");
    mount_add(mounts, "--tmpfs", NULL, "/tmp");
    mount_add(mounts, "--tmpfs", NULL, "/run/rein");
    mount_add(mounts, "--ro-bind", libexec, INSIDE_LIBEXEC);
    mount_add(mounts, "--ro-bind", settings, INSIDE_SETTINGS);
    if (sandbox->in_vm)
        microvm_prepare(sandbox, command, mounts);
    if (needs) {
        if (!in_image && !text_is(home_folder(), "/"))
            mount_add(mounts, "--tmpfs", NULL, home_folder());
        add_grants(sandbox, needs->plugin, mounts);
        if (masks_add(sandbox, needs->plugin, in_image, mounts, err) < 0)
            return NULL;
    }
    add_mounts(sandbox, command, mounts);

    json_push_texts(command, "--remount-ro", "/dev", "--remount-ro", "/run/rein");
    if (!in_image)
        json_push_texts(command, "--remount-ro", "/");
    json_push_texts(command, "--chdir", "/");
    if (sandbox->in_vm) {
        microvm_add_program(sandbox, command);
        return take(command);
    }
    json_push_texts(command, INSIDE_LIBEXEC "/rein-supervisor");
    json_each(word, host)
        json_push(command, json_object_get(word));
    json_push_texts(command, INSIDE_LIBEXEC "/rein-host");
    return take(command);
}
