// Every atomic operation at every size and ordering. The neighbours show a write that is too wide.
#include "check.h"

// Runs `body` on the middle one of three cells, which starts as `a`.
#define ON_CELL(T, name, body)                         \
  KEEP u64 do_##name##_##T(T *cell, T a, T b) { return body; } \
  CASE(T, name, ({                                     \
    T cells[3] = {1, a, 2};                            \
    u64 result = do_##name##_##T(cells + 1, a, b);     \
    mix(cells[0] + cells[2]);                          \
    mix(cells[1]);                                     \
    result;                                            \
  }))

#define FETCH(T, op, order) \
  ON_CELL(T, op##_##order, __atomic_fetch_##op(cell, b, __ATOMIC_##order))
// On MIPS, LLVM's own GlobalISel crashes on the 64-bit ones, which leaves nothing to compare with.
#ifdef __mips__
#define EXTREMES(T, order)
#else
#define EXTREMES(T, order) FETCH(T, min, order) FETCH(T, max, order)
#endif

#define UPDATES(T, order)                                                                   \
  FETCH(T, add, order) FETCH(T, sub, order) FETCH(T, and, order) FETCH(T, or, order)        \
  FETCH(T, xor, order) FETCH(T, nand, order) EXTREMES(T, order)                             \
  ON_CELL(T, swap_##order, __atomic_exchange_n(cell, b, __ATOMIC_##order))                  \
  ON_CELL(T, compare_##order, ({                                                            \
    int done = __atomic_compare_exchange_n(cell, &b, ~a, 0, __ATOMIC_##order, __ATOMIC_RELAXED); \
    b * 2ull + done;                                                                        \
  }))

#define LOAD(T, order) ON_CELL(T, load_##order, __atomic_load_n(cell, __ATOMIC_##order))
#define STORE(T, order) ON_CELL(T, store_##order, (__atomic_store_n(cell, b, __ATOMIC_##order), 0))

#define UNSIGNED_CASES(T)                                                                   \
  UPDATES(T, RELAXED) UPDATES(T, ACQUIRE) UPDATES(T, RELEASE) UPDATES(T, ACQ_REL)           \
  UPDATES(T, SEQ_CST) LOAD(T, RELAXED) LOAD(T, ACQUIRE) LOAD(T, SEQ_CST)                    \
  STORE(T, RELAXED) STORE(T, RELEASE) STORE(T, SEQ_CST)                                     \
  ON_CELL(T, unused_result, (__atomic_fetch_add(cell, 1, __ATOMIC_SEQ_CST),                 \
                             __atomic_fetch_or(cell, b, __ATOMIC_RELAXED), 0))              \
  ON_CELL(T, weak_loop, ({                                                                  \
    while (!__atomic_compare_exchange_n(cell, &b, b * 3u, 1, __ATOMIC_SEQ_CST, __ATOMIC_ACQUIRE)) {} \
    b;                                                                                      \
  }))
#define SIGNED_CASES(T) UPDATES(T, SEQ_CST) LOAD(T, RELAXED) LOAD(T, ACQUIRE)

UNSIGNED_TYPES(UNSIGNED_CASES)
SIGNED_TYPES(SIGNED_CASES)

_Atomic(u64 *) pointer = edges;
_Atomic double real;

CASE(u64, pointer, (pointer = edges + a % 8, *__c11_atomic_exchange(&pointer, edges, __ATOMIC_SEQ_CST)))
CASE(u16, real, (real = a, real += b, (i64)real))

int main(void) {
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
  mix(1);
  __atomic_thread_fence(__ATOMIC_RELEASE);
  mix(2);
  __atomic_thread_fence(__ATOMIC_ACQ_REL);
  mix(3);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  mix(4);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  report("fences");
}
