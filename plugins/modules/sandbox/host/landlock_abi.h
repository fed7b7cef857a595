#pragma once
#include <sys/syscall.h>
#include <unistd.h>

/* The running kernel's Landlock version, or 0 if it has none. */
static inline int landlock_abi(void)
{
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, 1 /* ask for the version */);
    return abi < 0 ? 0 : (int)abi;
}
