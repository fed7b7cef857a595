/* The microvm back end: bubblewrap's layout, with QEMU where the supervisor would be (core/vm). */
#include "api/places.h"
#include "base/file.h"
#include "sandbox/state.h"

enum { USUAL_MEMORY_MB = 512 };

static json_object *settings_of(const struct sandbox *sandbox)
{
    return json_dig(sandbox->plan.config->written, "sandbox", "microvm");
}

static char *microvm_guest(const struct sandbox *sandbox)
{
    return text_copy(json_string(settings_of(sandbox), "guest")) ?: place_cache("guest");
}

const char *microvm_accel(const struct sandbox *sandbox)
{
    scoped(memory) char *guest = microvm_guest(sandbox), *mark = path_absolute(guest, "kvm");
    const char *wanted = json_string(settings_of(sandbox), "accel") ?: "auto";
    if (!text_is(wanted, "auto"))
        return wanted;
    return file_exists(mark) && access("/dev/kvm", W_OK) == 0 ? "kvm" : "tcg";
}

int microvm_check(const struct sandbox *sandbox, const struct cell_needs *needs, struct error *err)
{
    const char *wanted = needs->network   ? "the network"
                         : needs->image   ? "sandbox.image"
                         : needs->lasting ? "--keep"
                                          : NULL;
    if (wanted)
        return fail_usage(err, "the microvm back end cannot give %s; use `backend: bwrap` for that",
                          wanted);
    scoped(memory) char *guest = microvm_guest(sandbox), *options = path_absolute(guest, "options");
    return file_exists(options)
               ? 0
               : fail_usage(err, "there is no guest in %s; build it with `rein guest`", guest);
}

void microvm_prepare(const struct sandbox *sandbox, json_object *command, json_object *mounts)
{
    /* What virtiofsd keeps for itself. They count only over the user's own files, and none of them
     * can undo a mount. */
    static const char *const capabilities[] = { "CAP_CHOWN",     "CAP_DAC_OVERRIDE", "CAP_FOWNER",
                                                "CAP_FSETID",    "CAP_SETGID",       "CAP_SETUID",
                                                "CAP_MKNOD",     "CAP_SETFCAP",      "CAP_SETPCAP",
                                                "CAP_SYS_CHROOT" };
    json_push_texts(command, "--uid", "0", "--gid", "0");
    for (size_t i = 0; i < countof(capabilities); i++)
        json_push_texts(command, "--cap-add", capabilities[i]);
    scoped(memory) char *guest = microvm_guest(sandbox);
    mount_add(mounts, "--ro-bind", guest, INSIDE_GUEST);
    mount_add(mounts, "--tmpfs", NULL, "/var/run/virtiofsd");
    if (text_is(microvm_accel(sandbox), "kvm"))
        mount_add(mounts, "--dev-bind", "/dev/kvm", "/dev/kvm");
}

void microvm_add_program(const struct sandbox *sandbox, json_object *command)
{
    scoped(memory) char *memory =
        text_format("%jd", (intmax_t)json_int(settings_of(sandbox), "memory_mb", USUAL_MEMORY_MB));
    scoped(memory) char *cpus =
        text_format("%jd", (intmax_t)json_int(settings_of(sandbox), "cpus", 1));
    json_push_texts(command, INSIDE_LIBEXEC "/rein-vm");
    json_push_texts(command, memory, cpus, microvm_accel(sandbox));
}
