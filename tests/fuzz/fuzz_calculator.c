#include <rein/plugin.h>

#include "fuzz.h"

extern const struct rein_plugin rein_plugin;

static void check_output(rein_call *, int32_t channel, const char *bytes, size_t)
{
    require(channel == REIN_ERROR || !strpbrk(bytes, "ni")); /* as in nan and inf */
}

static void fuzz(char *bytes, size_t)
{
    int (*calculate)(rein_call *, const char *) =
        (int (*)(rein_call *, const char *))rein_plugin.begin->function;
    calculate(&(rein_call){ .write = check_output }, bytes);
}
