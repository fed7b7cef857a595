/* Where a plugin crashed, for its author. */
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>

#include "api/elf.h"
#include "sandbox/host/call.h"

static const struct buffer *plugin_code;
static const char *plugin_base;

/* Not strictly safe in a handler, but the process is lost anyway and rein times it out. */
static void report(int number)
{
    void *frames[24];
    int count = backtrace(frames, countof(frames));
    for (int i = 0; i < count; i++) {
        Dl_info where;
        if (!dladdr(frames[i], &where) || where.dli_fbase != plugin_base)
            continue;
        size_t offset = (char *)frames[i] - plugin_base;
        const char *name = elf_function_at(plugin_code, offset) ?: "?";
        dprintf(STDERR_FILENO, "  in %s (+0x%zx)\n", name, offset);
    }
    raise(number);
}

void crash_report_for(const struct buffer *code, const void *inside)
{
    static char stack[1 << 16]; /* for a crash that used up the real one */
    Dl_info where;
    if (!dladdr(inside, &where) || dlsym(RTLD_DEFAULT, "__asan_init"))
        return; /* a sanitizer's report is better */
    plugin_code = code;
    plugin_base = where.dli_fbase;
    sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL);
    struct sigaction action = { .sa_handler = report,
                                .sa_flags = SA_ONSTACK | SA_RESETHAND | SA_NODEFER };
    const int fatal[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT };
    for (size_t i = 0; i < countof(fatal); i++)
        sigaction(fatal[i], &action, NULL);
}
