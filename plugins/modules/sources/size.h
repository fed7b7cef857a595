#pragma once
#include <stdint.h>
#include <stdio.h>

/* A count of bytes as people read it: "312 bytes", "4.2 MB". */
struct size_text {
    char text[32];
};

static inline struct size_text size_text(int64_t bytes)
{
    struct size_text size;
    double value = bytes;
    int steps = 0;
    for (; value >= 999.95 && steps < 4; steps++)
        value /= 1000;
    const char *units[] = { "bytes", "kB", "MB", "GB", "TB" };
    snprintf(size.text, sizeof size.text, "%.*f %s", steps > 0, value, units[steps]);
    return size;
}
