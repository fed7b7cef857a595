#include <rein/plugin.h>

REIN_PLUGIN("hello", "1.0");

REIN_TOOL(greet, "none", "Greet someone by name.", REIN_STRING(name, "Who to greet."))
{
    return rein_printf(call, "Hello, %s!\n", name);
}
