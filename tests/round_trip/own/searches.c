// Plain searches and sums, which clang vectorises with intrinsics that have no generic opcode.
#include <stdio.h>

#ifdef __aarch64__
#define WITH_DOT_PRODUCTS __attribute__((target("dotprod")))
#else
#define WITH_DOT_PRODUCTS
#endif

#define SEARCHES(T) \
  T T##s[128], other_##T##s[128]; \
  __attribute__((noinline)) int find_##T(T wanted) { \
    for (int i = 0; i < 128; i++) if (T##s[i] == wanted) return i; \
    return -1; \
  } \
  __attribute__((noinline)) int differ_##T(void) { \
    for (int i = 0; i < 128; i++) if (T##s[i] != other_##T##s[i]) return i; \
    return 128; \
  } \
  void search_##T(void) { \
    for (int i = 0; i < 128; i++) T##s[i] = other_##T##s[i] = i * 3 / 4; \
    for (int i = 128; i-- > 0; other_##T##s[i]++) printf("%d:%d ", find_##T(i), differ_##T()); \
    puts(""); \
  }
SEARCHES(char)
SEARCHES(short)
SEARCHES(int)
SEARCHES(long)

WITH_DOT_PRODUCTS __attribute__((noinline)) int dot(signed char *a, signed char *b, int count) {
  int sum = 0;
  for (int i = 0; i < count; i++) sum += a[i] * b[i];
  return sum;
}

int main(void) {
  search_char(), search_short(), search_int(), search_long();
  signed char bytes[200];
  for (int i = 0; i < 200; i++) bytes[i] = i * 37;
  for (int count = 0; count < 190; count += 7) printf("%d ", dot(bytes, bytes + 9, count));
}
