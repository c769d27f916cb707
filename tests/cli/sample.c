/* Compiled for each target, so that llc prints many kinds of operand. It needs no C library. */
extern int table[16];
extern void take(void *, ...);
static _Thread_local int own;
struct pair { long first, second; };
typedef int lanes __attribute__((vector_size(16)));

int choose(int n, const short *from) {
  switch (n) {
  case 0: return table[3];
  case 1: return from[-2];
  case 2: return own++;
  case 3: take(&n, 1.5, "text"); return n;
  case 4: return *(volatile int *)table;
  default: return n * -77777;
  }
}

float scale(float x, double y) { return x < 0.1f ? x * 3.0f : (float)(y / 1e-300); }
long double widest(long double x) { return x + 2.5L; }
void copy(struct pair *to, struct pair *from) { *to = *from; }
lanes turn(lanes v) { return __builtin_shufflevector(v, v, 3, 2, 1, 0) + 1; }

int swap(int *p, int old) {
  __atomic_compare_exchange_n(p, &old, 1, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  return __atomic_fetch_add(p, old, __ATOMIC_RELAXED);
}

int opaque(int x) {
  __asm__ volatile("" : "+r"(x) : "i"(4) : "memory");
  return x;
}
