// Compresses and restores made-up data at every level and strategy, whole and in small pieces.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "zlib.h"

#define REQUIRE(condition) \
  ((condition) ? (void)0 : (printf("line %d failed\n", __LINE__), exit(1)))

enum { SIZE = 90000, ROOM = 2 * SIZE };
static unsigned char plain[SIZE], packed[ROOM], restored[SIZE];
static const Bytef dictionary[] = "select the longest match in the window";

// Words, runs, noise and distant repeats, so that every kind of block is chosen.
static void make_data(void) {
  unsigned state = 1;
  for (int at = 0; at < SIZE;) {
    state = state * 1664525 + 1013904223;
    unsigned kind = state >> 30, length = 3 + (state >> 8) % 60, seed = state >> 14;
    for (unsigned i = 0; i < length && at < SIZE; i++, at++) {
      if (kind == 0 || (at > 60000 && at < 70000))
        plain[at] = (state = state * 69069 + 1) >> 24;
      else if (kind == 1)
        plain[at] = seed;
      else if (kind == 2 && at > 30000)
        plain[at] = plain[at - 1 - seed % 30000];
      else
        plain[at] = dictionary[(seed + i) % sizeof dictionary];
    }
  }
}

static uLong pack(int level, int window, int strategy, uInt piece) {
  z_stream stream = {.next_in = plain, .next_out = packed};
  gz_header header = {.name = (Bytef *)"name", .comment = (Bytef *)"comment", .hcrc = 1};
  REQUIRE(deflateInit2(&stream, level, Z_DEFLATED, window, 1 + level % 9, strategy) == Z_OK);
  if (window > 15)
    REQUIRE(deflateSetHeader(&stream, &header) == Z_OK);
  else if (window > 0)
    REQUIRE(deflateSetDictionary(&stream, dictionary, sizeof dictionary) == Z_OK);
  printf("bound %lu ", deflateBound(&stream, SIZE));
  for (int status = Z_OK, round = 1; status != Z_STREAM_END; round++) {
    uInt left = SIZE - (stream.next_in - plain);
    stream.avail_in = left < piece ? left : piece;
    stream.avail_out = piece;
    int flush = left <= piece ? Z_FINISH : round % 16 ? Z_NO_FLUSH : 1 + round / 16 % 3;
    status = deflate(&stream, flush);
    REQUIRE(status >= Z_OK || status == Z_BUF_ERROR);
  }
  REQUIRE(deflateEnd(&stream) == Z_OK);
  return stream.next_out - packed;
}

static int unpack(uLong length, int window, uInt piece) {
  z_stream stream = {.next_in = packed, .next_out = restored};
  int status = inflateInit2(&stream, window);
  memset(restored, 0, SIZE);
  while (status == Z_OK) {
    uInt input = length - (stream.next_in - packed), room = SIZE - (stream.next_out - restored);
    stream.avail_in = input < piece ? input : piece;
    stream.avail_out = room < piece ? room : piece;
    status = inflate(&stream, Z_NO_FLUSH);
    if (status == Z_NEED_DICT)
      status = inflateSetDictionary(&stream, dictionary, sizeof dictionary);
  }
  printf("status %d (%s)\n", status, stream.msg ? stream.msg : "fine");
  inflateEnd(&stream);
  return status == Z_STREAM_END && !memcmp(plain, restored, SIZE);
}

static unsigned no_more_input(void *context, unsigned char **buffer) { return 0; }

static int sum_output(void *sum, unsigned char *buffer, unsigned length) {
  *(uLong *)sum = crc32(*(uLong *)sum, buffer, length);
  return 0;
}

int main(void) {
  make_data();
  uLong crc = crc32(0, plain, SIZE), adler = adler32(1, plain, SIZE), rest = SIZE - 777;
  printf("crc %lx adler %lx\n", crc, adler);
  REQUIRE(crc == crc32_combine(crc32(0, plain, 777), crc32(0, plain + 777, rest), rest));
  REQUIRE(adler == adler32_combine(adler32(1, plain, 777), adler32(1, plain + 777, rest), rest));

  for (int level = 0; level <= 9; level++) {
    for (int strategy = 0; strategy <= Z_FIXED; strategy++) {
      int window = (int[]){15, 31, -15, 10}[(level + strategy) % 4];
      uInt piece = (int[]){SIZE, 4099, 311}[(level + 2 * strategy) % 3];
      uLong length = pack(level, window, strategy, piece);
      printf("level %d strategy %d: %lu %lx ", level, strategy, length, crc32(0, packed, length));
      REQUIRE(unpack(length, window, piece));
      packed[level * 37 + strategy * 5] ^= 0x55;
      unpack(length, window, piece);
    }
  }

  static unsigned char window[1 << 15];
  uLong sum = 0, length = ROOM, size = SIZE;
  z_stream stream = {.next_in = packed, .avail_in = pack(6, -15, Z_DEFAULT_STRATEGY, 4099)};
  REQUIRE(inflateBackInit(&stream, 15, window) == Z_OK);
  REQUIRE(inflateBack(&stream, no_more_input, NULL, sum_output, &sum) == Z_STREAM_END);
  REQUIRE(inflateBackEnd(&stream) == Z_OK && sum == crc);
  REQUIRE(compress2(packed, &length, plain, SIZE, 9) == Z_OK);
  REQUIRE(uncompress(restored, &size, packed, length) == Z_OK && !memcmp(plain, restored, SIZE));
  printf("whole %lu\n", length);
  return 0;
}
