/* Each target defines `fuzz`. A crash, a leak or a failed `require` is a finding. */
#pragma once
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define require(condition) ((condition) ? (void)0 : abort())

/* The bytes are followed by a NUL, and may be changed. */
static void fuzz(char *bytes, size_t length);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    char *bytes = calloc(length + 1, 1);
    require(bytes);
    fuzz(memcpy(bytes, data, length), length);
    free(bytes);
    return 0;
}
