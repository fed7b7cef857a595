/* Ending all that a process started, even what changed session or was orphaned on purpose.
 * These allocate nothing, so they are safe after fork. */
#pragma once
#include <stdbool.h>

/* From now on, orphans among this process's descendants become its children. */
void descendants_adopt(void);

bool descendants_exceed(int limit);

/* Kill and reap children until there are none. Needs /proc. */
void descendants_end(void);
