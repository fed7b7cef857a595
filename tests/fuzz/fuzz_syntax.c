/* The input is a file's name, a newline and its text. A flaw lies in one of its lines. */
#include "files/syntax.h"
#include "target.h"

static void fuzz(char *bytes, size_t length)
{
    const char *name = strsep(&bytes, "\n");
    if (!bytes)
        return;
    struct span text = { bytes, length - strlen(name) - 1 };
    struct flaw flaw = syntax_flaw(name, text);
    require(!flaw.line == !*flaw.what);
    /* YAML has other ends of lines too. */
    require(strstr(name, ".y") || flaw.line <= count_newlines(bytes, bytes + text.length) + 1);
}
