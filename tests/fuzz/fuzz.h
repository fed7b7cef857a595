/* Each target defines `fuzz`. A crash, a leak or a failed `require` is a finding. */
#pragma once
#include "base/json.h"
#include "base/text.h"

#define require(condition) ((condition) ? (void)0 : abort())

/* The bytes are followed by a NUL, and may be changed. */
static void fuzz(char *bytes, size_t length);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    scoped(memory) char *bytes = memcpy(allocate(length + 1), data, length);
    fuzz(bytes, length);
    return 0;
}
