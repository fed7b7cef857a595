/* Text that names no tool holds no call. */
#include "fuzz.h"
#include "workflow/written_call.h"

static void fuzz(char *bytes, size_t)
{
    struct tools tools = { (const struct tool *[]){ &(struct tool){ .name = "ls" } }, 1 };
    require(written_call_in(bytes, &tools) == WRITTEN_NONE || strstr(bytes, "ls"));
}
