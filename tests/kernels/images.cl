// Bytes, halves and short vectors.
#include "kernel.h"

constant short weights[9] = {1, 2, 1, 2, -12, 2, 1, 2, 1};

kernel void convolve(global uchar *out, global const uchar *in, int width, int height) {
  int x = global_x(), y = global_y(), sum = 0;
  if (x >= width || y >= height) return;
#pragma nounroll
  for (int k = 0; k < 9; k++)
    sum += weights[k] * in[MIN(MAX(y + k / 3 - 1, 0), height - 1) * width + MAX(x + k % 3 - 1, 0)];
  out[y * width + x] = sum < 0 ? 0 : sum > 255 ? 255 : sum;
}

kernel void greyscale(global uchar4 *pixels, global float *light) {
  uchar4 p = pixels[global_x()];
  float grey = 0.299f * p.x + 0.587f * p.y + 0.114f * p.z;
  light[global_x()] = grey;
  pixels[global_x()] = (uchar4)((uchar3)(uchar)grey, p.w);
}

kernel void mix_audio(global short2 *out, global const short2 *in, global const char *gain, short bias) {
  uint i = global_x();
  short2 scaled = (in[i] >> (short2)2) * (short2)gain[i] - (short2)bias;
  out[i] = MAX(__builtin_elementwise_add_sat(out[i], scaled), (short2)-30000);
}

kernel void half_activation(global half *x, global half2 *pairs, half slope) {
  uint i = global_x();
  half v = x[i];
  x[i] = v > 0 ? v / (1 + v) : v * slope - __builtin_fabsf16(v);
  pairs[i] = pairs[i] * (half2)(v, slope) + -pairs[i + 1].yx;
}

kernel void stencil(global float *out, global const float *in, int pitch, int plane) {
  global const float *p = in + global_z() * plane + global_y() * pitch + global_x();
  out[p - in] = p[-1] + p[1] + p[-pitch] + p[pitch] + p[-2000] + p[2000] - 6 * p[0];
}

kernel void narrow_mix(global ushort *words, global char *bytes, ushort key, char shift, uchar on) {
  uint i = global_x();
  ushort w = words[i];
  char b = bytes[i];
  words[i] = on && w > key ? (ushort)(w * key + b) >> (shift & 15) : MIN(w, key) - (w << 3);
  bytes[i] = (short)w < b ? b / 3 : (b >> 2) ^ shift;
}
