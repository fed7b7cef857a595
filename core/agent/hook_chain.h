/* The modules' hooks, each with its state. */
#pragma once
#include "api/hooks.h"

struct hook_chain {
    struct hook {
        const struct hooks *table;
        void *state;
    } * items;
    size_t count;
};

struct hook_chain hook_chain_open(const struct hooks *const *tables);
void drop_hook_chain(struct hook_chain *chain);

/* Over those that have this member. */
#define each_hook(it, chain, member)                                                            \
    for (const struct hook *it = (chain).items; it && it < (chain).items + (chain).count; it++) \
        if (it->table->member)
