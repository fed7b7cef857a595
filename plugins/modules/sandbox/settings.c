#include "sandbox/settings.h"

#include "base/clock.h"
#include "base/file.h"

enum { SHORTEST_KEEP = 60, LONGEST_KEEP = 8 * 3600, USUAL_GUEST_MB = 512 };

int sandbox_settings_parse(struct sandbox_settings *settings, const struct sandbox_plan *plan,
                           struct error *err)
{
    const struct config *config = plan->config;
    each_mount(mount, config) {
        if (file_exists(mount->from))
            continue;
        scoped(memory) char *pointer =
            text_format("/sandbox/mounts/%td/from", mount - config->mounts);
        fail(err, "sandbox.mounts: %s does not exist; make it first", mount->from);
        return config_blame(config, pointer, err);
    }
    json_object *written = json_get(config->written, "sandbox"), *vm = json_get(written, "microvm");
    const char *keep = json_string(written, "keep");
    double seconds = 0;
    if (keep && (duration_parse(keep, &seconds, err) < 0 || seconds < SHORTEST_KEEP ||
                 seconds > LONGEST_KEEP)) {
        fail(err, "cannot keep an environment for \"%s\"; give 1m to 8h", keep);
        return config_blame(config, "/sandbox/keep", err);
    }
    *settings = (struct sandbox_settings){
        .backend = plan->debugger ? "none" : json_string(written, "backend"),
        .image = json_string(written, "image"),
        .keep_seconds = plan->passing ? 0 : seconds,
        .env = json_get(written, "env"),
        .microvm = { json_string(vm, "guest"), json_string(vm, "accel") ?: "auto",
                     json_int(vm, "memory_mb", USUAL_GUEST_MB), json_int(vm, "cpus", 1) },
    };
    return 0;
}
