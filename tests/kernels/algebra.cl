// Dense and sparse linear algebra.
#include "kernel.h"

kernel void saxpy(global float *y, global const float *x, float a, uint n) {
  uint i = global_x();
  if (i < n) y[i] = a * x[i] + y[i];
}

kernel void daxpy_strided(global double *y, global const double *x, double a, long n, long step) {
  for (long i = global_x(); i < n; i += step) y[i] -= a * x[n - 1 - i];
}

kernel void tiled_product(global float *c, global const float *a, global const float *b, int n) {
  local float left[8][8], right[8][9];
  int x = local_x(), y = local_y(), row = global_y(), column = global_x();
  float sum = 0;
  for (int tile = 0; tile < n; tile += 8) {
    left[y][x] = a[row * n + tile + x];
    right[y][x] = b[(tile + y) * n + column];
    sync();
    for (int k = 0; k < 8; k++) sum += left[y][k] * right[k][x];
    sync();
  }
  c[row * n + column] = sum;
}

kernel void sparse_product(global double *y, global const int *rows, global const int *columns,
                           global const double *values, global const double *x) {
  uint row = global_x();
  double sum = 0;
  for (int k = rows[row]; k < rows[row + 1]; k++) sum += values[k] * x[columns[k]];
  y[row] = sum;
}

kernel void transform_points(global float4 *points, float16 m) {
  float4 p = points[global_x()];
  p = m.s0123 * p.x + m.s4567 * p.y + m.s89ab * p.z + m.scdef * p.w;
  points[global_x()] = p / p.w;
}

kernel void transpose(global ulong *to, global const ulong *from, uint width, uint height) {
  local ulong tile[16][17];
  tile[local_y()][local_x()] = from[global_y() * width + global_x()];
  sync();
  to[(group_x() * 16 + local_y()) * height + group_y() * 16 + local_x()] = tile[local_x()][local_y()];
}
