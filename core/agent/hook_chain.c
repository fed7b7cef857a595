#include "agent/hook_chain.h"

struct hook_chain hook_chain_open(const struct hooks *const *tables)
{
    struct hook_chain chain = { 0 };
    for (; tables && *tables; tables++)
        append(chain.items, chain.count) =
            (struct hook){ *tables, allocate((*tables)->state_size ?: 1) };
    return chain;
}

void drop_hook_chain(struct hook_chain *chain)
{
    each_hook(hook, *chain, close)
        hook->table->close(hook->state);
    while (chain->count)
        free(chain->items[--chain->count].state);
    free(chain->items);
}
