// The intrinsics of <emmintrin.h>, and those of SSSE3 and SSE4.1 where they are on. Other machines run nothing.
#include "check.h"

#ifdef __SSE2__
#include <smmintrin.h>

// `a` and `b` are integers, `x` and `y` singles, and `p` and `q` doubles.
#define VECTOR(name, ...)                                                                          \
  KEEP __m128i name(__m128i a, __m128i b, __m128 x, __m128 y, __m128d p, __m128d q, int n) {       \
    return (__m128i)(__VA_ARGS__);                                                                 \
  }                                                                                                \
  static u64 probe_##name(u64 i, u64 j) {                                                          \
    __m128 x = {(i32)i / 4.0f, (i8)j, (float)(i32)j / (i8)i, 2.5f}, y = {(i32)j / 4.0f, 0, -1.5f, (i16)i}; \
    __m128d p = {(double)(i32)i / (i8)j, (i64)j / 2.0}, q = {(i8)j, (i64)i / 2.0};                 \
    __m128i r = name(_mm_set_epi64x(i, j), _mm_set_epi64x(j * 77, i), x, y, p, q, (u8)j % 70);     \
    mix(r[0]);                                                                                     \
    return r[1];                                                                                   \
  }                                                                                                \
  __attribute__((constructor)) static void run_##name(void) { sweep(#name, probe_##name); }
#define OF(name, ...) VECTOR(name, _mm_##name(__VA_ARGS__))
#define SCALAR(name, ...) VECTOR(name, _mm_set1_epi64x(_mm_##name(__VA_ARGS__)))
#define PAIR(name) OF(name, a, b)
#define SHIFT(name) OF(name, a, _mm_cvtsi32_si128(n))
#define FLOATS(name) OF(name##_ps, x, y) OF(name##_ss, x, y) OF(name##_pd, p, q) OF(name##_sd, p, q)
#define TESTS(name) SCALAR(comi##name##_ss, x, y) SCALAR(ucomi##name##_sd, p, q)

PAIR(add_epi8) PAIR(adds_epi16) PAIR(subs_epu8) PAIR(avg_epu8) PAIR(avg_epu16) PAIR(madd_epi16)
PAIR(max_epi16) PAIR(min_epu8) PAIR(mulhi_epi16) PAIR(mulhi_epu16) PAIR(mullo_epi16) PAIR(mul_epu32)
PAIR(sad_epu8) PAIR(andnot_si128) PAIR(cmpeq_epi8) PAIR(cmplt_epi16) PAIR(packs_epi16) PAIR(packs_epi32)
PAIR(packus_epi16) PAIR(unpackhi_epi8) PAIR(unpacklo_epi32)
SHIFT(sll_epi16) SHIFT(sll_epi32) SHIFT(sll_epi64) SHIFT(srl_epi16) SHIFT(srl_epi32) SHIFT(srl_epi64)
SHIFT(sra_epi16) SHIFT(sra_epi32)
OF(slli_epi16, a, n) OF(srli_epi64, a, n) OF(srai_epi32, a, n) OF(srli_si128, a, 3) OF(slli_si128, a, 5)
OF(shuffle_epi32, a, 0x1b) OF(shufflehi_epi16, a, 0x93) OF(shuffle_ps, x, y, 0x72) OF(insert_epi16, a, n, 5)
FLOATS(min) FLOATS(max) FLOATS(cmplt) FLOATS(cmpneq) FLOATS(cmpunord)
TESTS(eq) TESTS(neq) TESTS(lt) TESTS(le) TESTS(gt) TESTS(ge)
OF(rcp_ps, y) OF(rcp_ss, y) OF(rsqrt_ps, y * y) OF(rsqrt_ss, y * y)
OF(cvtps_epi32, x) OF(cvttps_epi32, x) OF(cvtpd_epi32, p) OF(cvttpd_epi32, p) OF(cvtpd_ps, q) OF(cvtps_pd, y)
OF(cvtepi32_ps, a) OF(cvtepi32_pd, a) OF(cvtsd_ss, y, q) OF(cvtss_sd, q, y) OF(cvtsi32_sd, q, n)
SCALAR(cvtss_si32, x) SCALAR(cvttss_si64, x) SCALAR(cvtsd_si64, p) SCALAR(cvttsd_si32, p)
VECTOR(clflush, (_mm_clflush(edges + n % 8), a))
SCALAR(movemask_epi8, a) SCALAR(movemask_ps, y) SCALAR(movemask_pd, q) SCALAR(extract_epi16, a, 6)
#endif

#ifdef __SSE4_1__
PAIR(shuffle_epi8) PAIR(sign_epi16) PAIR(maddubs_epi16) PAIR(mulhrs_epi16) PAIR(packus_epi32) PAIR(mullo_epi32)
PAIR(min_epi8) PAIR(max_epu32) PAIR(cmpeq_epi64) OF(abs_epi16, a) OF(cvtepi8_epi32, a) OF(cvtepu16_epi64, a)
OF(alignr_epi8, a, b, 5) OF(blend_epi16, a, b, 0x5c) OF(insert_epi8, a, n, 9) OF(floor_ps, y) OF(ceil_pd, q)
SCALAR(testz_si128, a, b) SCALAR(testc_si128, a, b) SCALAR(testnzc_si128, a, b)
#endif

int main(void) { return 0; }
