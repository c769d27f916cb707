// Divergent branches and loops, private arrays, generic pointers and calls.
#include "kernel.h"

kernel void search(global int *found, global const float *sorted, global const float *keys, int n) {
  float key = keys[global_x()];
  int low = 0, high = n, at = -1;
  while (low < high) {
    int middle = (low + high) / 2;
    if (sorted[middle] == key) {
      at = middle;
      break;
    }
    if (sorted[middle] < key) low = middle + 1; else high = middle;
  }
  found[global_x()] = at;
}

kernel void interpret(global int *out, constant uchar *code, int steps, int trace) {
  int stack[16] = {0}, top = 0;
  bool flag = trace > 3;
  for (int pc = global_x(); steps--; pc++) {
    switch (code[pc] & 7) {
    case 0: stack[++top & 15] = (char)code[++pc]; break;
    case 1: stack[top & 15] += stack[(top - 1) & 15]; break;
    case 2: flag = stack[top-- & 15] < 0; continue;
    case 3: if (flag) pc -= 4; break;
    case 7: __builtin_trap();
    default: flag = !flag;
    }
    if (trace) out[pc] = flag;
  }
  out[global_x()] = stack[top & 15];
}

kernel void median(global short *out, global const short *in, int n) {
  short window[100];
  for (int k = 0; k < n; k++) {
    int j = k;
    short v = in[global_x() + k];
    for (; j > 0 && window[j - 1] > v; j--) window[j] = window[j - 1];
    window[j] = v;
  }
  out[global_x()] = window[n / 2];
}

typedef struct Node { global struct Node *next; double weight; char kind; int edges[5]; } Node;

kernel void walk_list(global Node *out, global Node *heads, Node initial) {
  Node best = initial;
  for (global Node *node = heads + global_x(); node; node = node->next)
    if (node->kind != 'x' && node->weight > best.weight) best = *node;
  out[global_x()] = best;
}

__attribute__((noinline)) float accumulate(float *into, const float *from, int n, bool negate) {
  for (int k = 0; k < n; k++) *into += negate ? -from[k] : from[k];
  return *into;
}

global float last_total;

kernel void call_helper(global float *data, int n) {
  local float shared[64];
  float own = 1;
  accumulate(&own, data, n, local_x() & 1);
  last_total = accumulate(n > 4 ? (float *)&shared[local_x()] : (float *)data, &own, 1, false);
}

kernel void choose_lane(global float8 *rows, global const int *picks, int column, int mode) {
  float8 row = rows[global_x()];
  float picked = row[picks[global_x()] & 7];
  row[column & 7] = mode == 1 || mode > 7 ? picked : row[mode & 7];
  rows[global_x()] = row;
}

kernel void sort_window(global float *out, global const float *in, int rank) {
  float w[10];
  for (int k = 0; k < 10; k++) w[k] = in[global_x() + k];
  for (int i = 0; i < rank; i++)
    for (int j = i + 1; j < 10; j++) {
      float low = MIN(w[i], w[j]);
      w[j] = MAX(w[i], w[j]);
      w[i] = low;
    }
  out[global_x()] = w[rank];
}

__attribute__((noinline)) float corners(float16 a, float16 b, float16 c) { return a.s0 + b.s7 + c.sf; }

kernel void pass_on_stack(global float16 *tiles) {
  tiles[global_x()].s0 = corners(tiles[0], tiles[1], tiles[global_x()]);
}
