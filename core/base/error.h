/* Errors belong to the caller. A message names the thing, the fault and, where known, the cure. */
#pragma once
#include "base/memory.h"

/* The kind of failure. Each value is also the exit status that reports it. */
enum fault {
    FAULT_NONE = 0,
    FAULT_FAILED = 1,
    FAULT_USAGE = 2, /* bad flags, arguments, config or policy */
    FAULT_REFUSED = 3,
    FAULT_LIMIT = 4,
    FAULT_INTERRUPTED = 130,
};

struct error {
    enum fault fault;
    char text[2048];
};

printf_like(3) void error_set(struct error *err, enum fault fault, const char *format, ...);

/* Put words before the message, keeping its fault. */
printf_like(2) void error_prefix(struct error *err, const char *format, ...);

static inline int failure(void)
{
    return -1;
}

/* Each gives -1. The format may use %m, and the arguments may include err->text. */
#define fail_as(err, fault, ...) (error_set(err, fault, __VA_ARGS__), failure())
#define fail(err, ...) fail_as(err, FAULT_FAILED, __VA_ARGS__)
#define fail_usage(err, ...) fail_as(err, FAULT_USAGE, __VA_ARGS__)
#define fail_within(err, ...) (error_prefix(err, __VA_ARGS__), failure())
