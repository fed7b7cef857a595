/* Any message names a wait or none. */
#include "fuzz.h"
#include "models/failure.h"

static void fuzz(char *bytes, size_t)
{
    double seconds = wait_named(bytes);
    require(seconds >= 0 || seconds == -1);
}
