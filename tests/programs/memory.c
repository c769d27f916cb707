// Address modes, folded loads, updates in place, globals and thread-local variables.
#include <errno.h>

#include "check.h"

#define ACCESSES(T)                                                                         \
  T array_##T[9000];                                                                        \
  T *middle_##T = array_##T + 4500;                                                         \
  static T single_##T;                                                                      \
  CASE(T, store_indexed, middle_##T[(i8)a] = b)                                             \
  CASE(T, load_indexed, middle_##T[(i8)a] ^ array_##T[4400 + (u8)b])                        \
  KEEP u64 at_##T(T *p, i32 i, u32 u, i64 l) { return (u64)p[i] + p[u] + p[l + 3]; }        \
  CASE(T, index_kinds, at_##T(middle_##T, (i8)a, b & 63, (i8)b))                            \
  KEEP u64 far_##T(T *p, T a) {                                                             \
    p[-4097] = p[-256] ^ a, p[-33] = p[255], p[2047] = 0, p[2048] = -1, p[4096] = a;        \
    return (u64)p[-1] + p[1] + p[256] + p[4095];                                            \
  }                                                                                         \
  CASE(T, offsets, far_##T(middle_##T + (b & 1), a))                                        \
  KEEP void update_##T(T *p, T a) {                                                         \
    p[0] += (u64)a, p[2] -= (u64)a, p[4] &= a, p[6] |= 0x41, p[8] ^= a, p[10] += 1ull;      \
    p[12] = ~p[12], p[14] = -(u64)p[14], p[16] >>= 1, p[18] -= 1ull;                        \
  }                                                                                         \
  CASE(T, in_place, (update_##T(middle_##T, a), middle_##T[b & 31]))                          \
  /* The load must not move past the store, which may write the same cell. */               \
  KEEP T stale_##T(T *p, T *q, T a) { T old = *p; *q = a; return (u64)old + a; }            \
  CASE(T, aliased, stale_##T(middle_##T, middle_##T + (b & 1), a))                          \
  CASE(T, compare_loaded, ({ if (middle_##T[3] < a) mix(1); middle_##T[b & 7] == 5; }))     \
  CASE(T, global, ({ T old = single_##T; single_##T = a; array_##T[77] ^= old; }))          \
  CASE(T, volatile, ({ volatile T cell = a; cell ^= b; cell; }))                            \
  KEEP T *walk_##T(T *to, T *from, int n) { while (n--) *to++ = *--from ^ 1; return to; }   \
  CASE(T, stepping, walk_##T(middle_##T, middle_##T - 9, a & 15)[-1])                           \
  struct __attribute__((packed)) { u8 pad; T value; } packed_##T;                           \
  CASE(T, unaligned, packed_##T.value ^= a)

SIGNED_TYPES(ACCESSES)
UNSIGNED_TYPES(ACCESSES)

float singles[300];
double doubles[300];
CASE(u8, reals, (singles[a] = b, doubles[b + 1] += singles[a / 2], (i64)doubles[a]))

struct record { u64 words[5]; u16 tail[3]; } records[4];
CASE(u64, copy, (records[a & 3].words[b % 5] = a, records[b & 3] = records[a & 3], records[1].words[2]))
CASE(u64, zero, (records[a & 3] = (struct record){.tail = {b}}, records[2].tail[0]))
CASE(u8, library, (memset(array_u8, a, b), memmove(array_u8 + 3, array_u8, a), memcmp(array_u8, edges, 8) > 0))
CASE(u64, prefetch, (__builtin_prefetch(edges + (a & 7)), __builtin_prefetch(records, 1, 0), b))

_Thread_local u64 exported = 5;
static _Thread_local u32 private[4];
__attribute__((tls_model("initial-exec"))) _Thread_local u16 early;
CASE(u64, thread_local, (private[a & 3] += b, early ^= a, exported += private[b & 3] + early))

extern int absent __attribute__((weak));
extern char **environ;
CASE(u8, external, (errno = a, (&absent == 0) + 2 * (environ != 0) + 4 * (stdout != stderr) + errno))

int main(void) {}
