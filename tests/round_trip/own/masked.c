// Masked loads and stores, gathers and scatters, at the end of a page whose neighbour cannot be touched.
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define VECTOR(T, N) T __attribute__((ext_vector_type(N)))
#define MASK(N, TEST) __builtin_convertvector(TEST, VECTOR(_Bool, N))

// clang scales a scatter's indices by their own size, so `INDEX` is as wide as `T`.
#define ACCESSES(T, INDEX, N) \
  __attribute__((noinline)) void access_##T##N(void *end, INDEX count) { \
    T *first = (T *)end - count; \
    VECTOR(INDEX, N) at; \
    VECTOR(T, N) rest; \
    for (int i = 0; i < N; i++) at[i] = i, rest[i] = 50 + i; \
    for (int i = 0; i < count; i++) first[i] = i + 1; \
    VECTOR(T, N) loaded = __builtin_masked_load(MASK(N, at < count), first, rest); \
    __builtin_masked_store(MASK(N, at < count && at != 1), loaded + rest, first); \
    VECTOR(T, N) gathered = __builtin_masked_gather(MASK(N, at * 2 < count), at * 2, first, rest); \
    __builtin_masked_scatter(MASK(N, at / 2 < count), at / 2, gathered, first); \
    for (int i = 0; i < N; i++) printf("%d:%d:%d ", (int)loaded[i], (int)gathered[i], i < count ? (int)first[i] : 0); \
    puts(""); \
  }
ACCESSES(char, signed char, 16)
ACCESSES(int, int, 8)
ACCESSES(float, int, 3)
ACCESSES(double, long, 4)
ACCESSES(long, long, 1)

int main(void) {
  long page = sysconf(_SC_PAGESIZE);
  char *end = (char *)mmap(0, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + page;
  if (mprotect(end, page, PROT_NONE)) return 1;
  for (int count = 0; count <= 16; count++) {
    access_char16(end, count), access_int8(end, count), access_float3(end, count);
    access_double4(end, count), access_long1(end, count);
  }
}
