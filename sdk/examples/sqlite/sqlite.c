/* A database that stays open from call to call: free to query, and asked about before a change.
 *
 *     plugins:
 *       db: {load: ./sqlite.so, settings: {file: shop.db}}
 */
#include <fcntl.h>
#include <rein/plugin.h>
#include <sqlite3.h>
#include <unistd.h>

REIN_PLUGIN("sqlite", "1.0");

enum { ROW_LIMIT = 200 };

static int report(rein_call *call, sqlite3 *database)
{
    return rein_fail(call, "%s", sqlite3_errmsg(database));
}

static int is_cancelled(void *call)
{
    return ((rein_call *)call)->cancelled(call);
}

/* The policy does not see the files that a statement names, so it may name none. */
static sqlite3 *guarded(rein_call *call, sqlite3 *database)
{
    sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_progress_handler(database, 10000, is_cancelled, call);
    return database;
}

REIN_START
{
    const char *file = call->setting(call, "file") ?: "data.db";
    /* A preview's process cannot write, so it cannot make the file either. */
    int made = open(file, O_RDONLY | O_CREAT, 0666);
    if (made < 0 || close(made) < 0)
        file = ":memory:";
    return sqlite3_open(file, (sqlite3 **)&call->state) == SQLITE_OK ? 0
                                                                     : report(call, call->state);
}

REIN_STOP
{
    return sqlite3_close(call->state);
}

static int only_reading(void *unused, int action, const char *a, const char *b, const char *c,
                        const char *d)
{
    (void)unused, (void)a, (void)b, (void)c, (void)d;
    bool reads = action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_FUNCTION ||
                 action == SQLITE_RECURSIVE;
    return reads ? SQLITE_OK : SQLITE_DENY;
}

struct printer {
    rein_call *call;
    int rows;
};

static void print_cells(rein_call *call, int count, char **cells)
{
    for (int i = 0; i < count; i++)
        rein_printf(call, "%s%s", cells[i] ?: "NULL", i + 1 < count ? " | " : "\n");
}

static int print_row(void *context, int count, char **cells, char **names)
{
    struct printer *printer = context;
    if (printer->rows == 0)
        print_cells(printer->call, count, names);
    if (++printer->rows > ROW_LIMIT)
        return 1;
    print_cells(printer->call, count, cells);
    return 0;
}

REIN_TOOL(sql_query, "read", "Run a SELECT. The tables are in sqlite_schema.",
          REIN_STRING(sql, "The query."))
{
    sqlite3 *database = guarded(call, call->state);
    struct printer printer = { call, 0 };
    sqlite3_set_authorizer(database, only_reading, NULL);
    int status = sqlite3_exec(database, sql, print_row, &printer, NULL) == SQLITE_OK ||
                         printer.rows > ROW_LIMIT
                     ? 0
                     : report(call, database);
    sqlite3_set_authorizer(database, NULL, NULL);
    if (printer.rows > ROW_LIMIT)
        rein_printf(call, "[there are more rows: use LIMIT and OFFSET]\n");
    return status;
}

static int change(rein_call *call, sqlite3 *database, const char *sql, const char *tense)
{
    int before = sqlite3_total_changes(guarded(call, database));
    sqlite3_exec(database, "BEGIN", NULL, NULL, NULL);
    int status = sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK &&
                         sqlite3_exec(database, "COMMIT", NULL, NULL, NULL) == SQLITE_OK
                     ? 0
                     : report(call, database);
    if (status == 0)
        return rein_printf(call, "%d rows %s\n", sqlite3_total_changes(database) - before, tense);
    sqlite3_exec(database, "ROLLBACK", NULL, NULL, NULL);
    return status;
}

REIN_TOOL(sql_execute, "read,write,destructive", "Change the database, in one transaction.",
          REIN_STRING(sql, "The statements."))
{
    return change(call, call->state, sql, "changed");
}

static int try_on_a_copy(rein_call *call, const char *sql)
{
    sqlite3 *copy;
    sqlite3_open(":memory:", &copy);
    sqlite3_backup *backup = sqlite3_backup_init(copy, "main", call->state, "main");
    sqlite3_backup_step(backup, -1);
    int status = sqlite3_backup_finish(backup) == SQLITE_OK
                     ? change(call, copy, sql, "would change")
                     : report(call, copy);
    sqlite3_close(copy);
    return status;
}
REIN_PREVIEW(sql_execute, try_on_a_copy);
