/* Allocation that aborts when memory runs out, and resources that their scope releases. */
#pragma once
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define countof(array) (sizeof(array) / sizeof *(array))
#define printf_like(at) __attribute__((format(printf, at, (at) + 1)))

/* `scoped(kind) T x = ...;` calls drop_kind(&x) when x leaves scope. Never jump past one. */
#define scoped(kind) __attribute__((cleanup(drop_##kind)))

/* Move a pointer out of a scoped variable. */
#define take(pointer)                           \
    ({                                          \
        __typeof__(pointer) taken_ = (pointer); \
        (pointer) = NULL;                       \
        taken_;                                 \
    })

static inline void drop_memory(void *pointer)
{
    free(*(void **)pointer);
}

static inline void drop_file(FILE **file)
{
    if (*file)
        fclose(*file);
}

static inline void drop_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

/* Zeroed. */
__attribute__((returns_nonnull)) void *allocate(size_t size);
__attribute__((returns_nonnull)) void *reallocate(void *items, size_t count, size_t size);

/* Grow an array by one element, which the expression then names: `append(rules, count) = rule`. */
#define append(items, count) \
    (*((items) = reallocate(items, (count) + 1, sizeof *(items)), &(items)[(count)++]))
