// Lua as one translation unit. Runs the script on standard input, with the first argument (a
// number that scales the work) as its `...`.
#define LUA_CORE
#define LUA_LIB
#define LUA_USE_POSIX
// Table order and sorting must not depend on addresses or the clock.
#define luai_makeseed(state) 0x5eedu
#define l_randomizePivot() 0x5eedu

#include "lprefix.h"

#include "lapi.c"
#include "lauxlib.c"
#include "lbaselib.c"
#include "lcode.c"
#include "lcorolib.c"
#include "lctype.c"
#include "ldblib.c"
#include "ldebug.c"
#include "ldo.c"
#include "ldump.c"
#include "lfunc.c"
#include "lgc.c"
#include "linit.c"
#include "liolib.c"
#include "llex.c"
#include "lmathlib.c"
#include "lmem.c"
#include "loadlib.c"
#include "lobject.c"
#include "lopcodes.c"
#include "loslib.c"
#include "lparser.c"
#include "lstate.c"
#include "lstring.c"
#include "lstrlib.c"
#include "ltable.c"
#include "ltablib.c"
#include "ltm.c"
#include "lundump.c"
#include "lutf8lib.c"
#include "lvm.c"
#include "lzio.c"

int main(int argc, char **argv) {
  lua_State *state = luaL_newstate();
  luaL_openlibs(state);
  int status = luaL_loadfile(state, NULL);
  if (status == LUA_OK) {
    lua_pushinteger(state, argc > 1 ? atoi(argv[1]) : 1);
    status = lua_pcall(state, 1, 0, 0);
  }
  if (status != LUA_OK)
    fprintf(stderr, "%s\n", lua_tostring(state, -1));
  lua_close(state);
  return status;
}
