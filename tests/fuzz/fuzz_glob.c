/* Whatever a path pattern would allow, it would also deny. */
#include "base/file.h"
#include "fuzz.h"
#include "policy/path_pattern.h"

static void fuzz(char *bytes, size_t)
{
    const char *text = strsep(&bytes, "\n");
    scoped(path_pattern) struct path_pattern pattern = { 0 };
    if (!bytes || path_pattern_compile(&pattern, text, &(struct error){ 0 }) < 0)
        return;
    scoped(memory) char *absolute = path_absolute("/work", bytes);
    struct judged_path path = judged_path_of(absolute, "/work");
    require(path_pattern_matches(&pattern, path, true) >=
            path_pattern_matches(&pattern, path, false));
}
