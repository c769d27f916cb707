// SQLite as one translation unit. Runs the statements on standard input against a fresh database
// file, as many times as the first argument says, and prints every row and every error.
#define SQLITE_THREADSAFE 0
#define SQLITE_OMIT_LOAD_EXTENSION
#define SQLITE_ENABLE_MATH_FUNCTIONS
#define SQLITE_TEMP_STORE 3

#include "sqlite3.c"

static char script[1 << 20];

static void run(sqlite3 *db, const char *sql) {
  while (*sql) {
    sqlite3_stmt *statement;
    if (sqlite3_prepare_v2(db, sql, -1, &statement, &sql) != SQLITE_OK) {
      fprintf(stderr, "bad statement: %s\n", sqlite3_errmsg(db));
      exit(1);
    }
    if (!statement)
      continue;
    while (sqlite3_step(statement) == SQLITE_ROW) {
      for (int column = 0; column < sqlite3_column_count(statement); column++) {
        const unsigned char *text = sqlite3_column_text(statement, column);
        printf("%s|", text ? (const char *)text : "NULL");
      }
      putchar('\n');
    }
    if (sqlite3_finalize(statement) != SQLITE_OK)
      printf("error: %s\n", sqlite3_errmsg(db));
  }
}

int main(int argc, char **argv) {
  fread(script, 1, sizeof script - 1, stdin);
  for (int rounds = argc > 1 ? atoi(argv[1]) : 1; rounds > 0; rounds--) {
    char path[] = "workload-XXXXXX";
    sqlite3 *db;
    if (close(mkstemp(path)) != 0 || sqlite3_open(path, &db) != SQLITE_OK)
      return 1;
    run(db, script);
    if (sqlite3_close(db) != SQLITE_OK || unlink(path) != 0)
      return 1;
  }
  return 0;
}
