/* Calls each generated function on awkward values, and prints a hash of all that it writes. */
#include <stdio.h>
#include <string.h>

typedef union {
  _Alignas(32) unsigned char bytes[64];
  double number;
} Cell;

/* A width of 0 asks for doubles. */
extern const struct {
  const char *name;
  void (*run)(Cell *out, Cell *a, Cell *b);
  int width;
} cases[];

enum { VALUES = 10 };

static void fill(Cell *cell, int width, int which) {
  static const double numbers[VALUES] = {0, 1, -2.5, 0.75, 100.5, 3e9, -3e9, 1e19, __builtin_inf(), __builtin_nan("")};
  unsigned seed = which * 2654435761u;
  for (int i = 0; i < 64; i++) cell->bytes[i] = (seed = seed * 1103515245 + 12345) >> 16;
  if (width == 0) cell->number = numbers[which];
  /* 0, 1, 2, -1, the lowest and the highest. The bits above stay random. */
  for (int bit = 0; bit < width && which < 6; bit++) {
    int top = bit == width - 1, set[] = {0, bit == 0, bit == 1, 1, top, !top};
    cell->bytes[bit / 8] = (cell->bytes[bit / 8] & ~(1 << bit % 8)) | set[which] << bit % 8;
  }
}

int main(void) {
  for (int n = 0; cases[n].name; n++) {
    unsigned hash = 0;
    Cell values[VALUES];
    for (int i = 0; i < VALUES; i++) fill(&values[i], cases[n].width, i);
    for (int pair = 0; pair < VALUES * VALUES; pair++) {
      Cell out, a = values[pair / VALUES], b = values[pair % VALUES];
      memset(&out, 0xa5, sizeof out);
      cases[n].run(&out, &a, &b);
      for (int i = 0; i < 64; i++) hash = (hash ^ out.bytes[i]) * 16777619;
    }
    printf("%s: %08x\n", cases[n].name, hash);
  }
}
