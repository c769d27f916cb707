// Floating point: roots, quotients, transcendental functions, rounding and conversions.
#include "kernel.h"

kernel void gravity(global float3 *forces, global const float4 *bodies, int n) {
  float4 self = bodies[global_x()];
  float3 force = 0;
  for (int j = 0; j < n; j++) {
    float3 d = bodies[j].xyz - self.xyz;
    float inverse = 1 / __builtin_sqrtf(d.x * d.x + d.y * d.y + d.z * d.z + 1e-4f);
    force += d * (bodies[j].w * inverse * inverse * inverse);
  }
  forces[global_x()] = force;
}

kernel void mandelbrot(global ushort *out, double left, double top, double step) {
  double re = left + step * global_x(), im = top - step * (int)global_y(), x = 0, y = 0;
  ushort n = 0;
  for (; n < 1000 && x * x + y * y <= 4; n++) {
    double next = x * x - y * y + re;
    y = 2 * x * y + im;
    x = next;
  }
  out[global_y() * 1024 + global_x()] = n;
}

kernel void option_price(global float *price, global const float *spot, float strike, float years) {
  float s = spot[global_x()], d = (__builtin_logf(s / strike) + 0.07f * years) / __builtin_sqrtf(years);
  float tail = __builtin_expf(-0.5f * d * d) / (1 + 0.23f * __builtin_fabsf(d));
  price[global_x()] = __builtin_fmaxf(s * (d > 0 ? 1 - tail : tail) - strike * __builtin_exp2f(-years), 0);
}

kernel void butterfly(global float2 *data, uint span) {
  uint i = global_x(), k = i & (span - 1), j = 2 * i - k;
  float angle = -3.14159265f * k / span, c = __builtin_cosf(angle), s = __builtin_sinf(angle);
  float2 a = data[j], b = data[j + span], turned = (float2)(b.x * c - b.y * s, b.x * s + b.y * c);
  data[j] = a + turned;
  data[j + span] = a - turned;
}

kernel void quadratic_roots(global double2 *roots, global const double4 *terms) {
  double4 t = terms[global_x()];
  double q = -0.5 * (t.y + __builtin_copysign(__builtin_sqrt(t.y * t.y - 4 * t.x * t.z), t.y));
  roots[global_x()] = __builtin_isfinite(q) ? (double2)(q / t.x, __builtin_fmin(t.z / q, t.w)) : 0;
}

kernel void quantize(global long *wide, global int *narrow, global float *x, global double *y, float scale) {
  uint i = global_x();
  float a = x[i] * scale;
  double b = y[i];
  narrow[i] = (int)__builtin_rintf(a) + (uint)__builtin_ceilf(a) + (int)__builtin_floor(b) + (uint)b;
  wide[i] += (long)__builtin_roundf(a) + (ulong)b;
  x[i] = wide[i + 1] + (float)__builtin_trunc(b) + __builtin_ldexpf(a - __builtin_floorf(a), narrow[0]);
  y[i] = (double)(ulong)wide[i + 2] + a + (__builtin_isnan(a) || a != scale);
}
