#include "base/error.h"

#include "base/text.h"

void error_set(struct error *err, enum fault fault, const char *format, ...)
{
    int cause = errno;
    struct error next = { .fault = fault };
    va_list args;
    va_start(args, format);
    vsnprintf(next.text, sizeof next.text, format, args);
    va_end(args);
    *err = next;
    errno = cause;
}

void error_prefix(struct error *err, const char *format, ...)
{
    scoped(memory) char *prefix = text_of_arguments(format);
    error_set(err, err->fault, "%s%s", prefix, err->text);
}
