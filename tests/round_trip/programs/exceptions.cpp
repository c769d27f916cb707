// C++14, for its exception specifications.
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#define APART __attribute__((noinline))

struct Noisy {
  const char *name;
  APART ~Noisy() { std::printf("destroyed %s\n", name); }
};

namespace {
struct Hidden {};
}

APART char raise(int kind, long a = 1, long b = 2, long c = 3, long d = 4, long e = 5, long f = 6,
                 long g = 7, long h = 8, long i = 9) {
  switch (kind) {
  case 0: throw a + b + c + d + e + f + g + h + i;
  case 1: return std::vector<char>(2).at(5);
  case 2: return std::stoi("x");
  case 3: throw Hidden();
  case 4: throw 2.5;
  default: return 'a' + kind;
  }
}

// The types are numbered in the order of control flow, which is not that of the text.
APART int sort_out(int kind) {
  Noisy outer{"outer"};
  goto second;
first:
  try {
    Noisy inner{"inner"};
    return raise(kind);
  } catch (Hidden) {
    return -1;
  } catch (const std::out_of_range &) {
    std::throw_with_nested(std::runtime_error("nested"));
  }
second:
  try {
    if (kind % 2 == 0) raise(kind);
  } catch (long sum) {
    return sum;
  } catch (const std::invalid_argument &) {
    return -2;
  }
  goto first;
}

// A narrow result goes straight from an invoke to a phi.
APART char narrow(int kind, char known) {
  Noisy guard{"guard"};
  volatile char result = kind > 5 ? raise(kind) : known;
  return result;
}

// Calls before and after an invoke let exceptions through.
template <int first> APART void between(int kind) {
  raise(first + kind);
  try {
    raise(0);
  } catch (long) {
  }
  raise(3);
}

APART void only(int kind) throw(Hidden, long) { raise(kind); }

template <class Action> void attempt(Action action) {
  try {
    action();
  } catch (const std::exception &error) {
    std::printf("exception %.6s\n", error.what());
  } catch (Hidden) {
    std::puts("hidden");
  } catch (long value) {
    std::printf("long %ld\n", value);
  } catch (...) {
    std::puts("other");
  }
}

// The result comes in another bank than the exception does.
APART double half(int kind) { return raise(kind) / 2.0; }

int main() {
  std::set_unexpected([] { throw 7L; });
  std::map<std::string, int> results;
  for (int kind = 0; kind < 7; kind++) {
    attempt([&] { results[std::string(1, narrow(kind, 'k'))] += sort_out(kind); });
    attempt([&] { between<2>(kind); });
    attempt([&] { only(kind); });
    attempt([&] { results["half"] += int(half(kind)); });
  }
  for (auto &result : results) std::printf("%s %d\n", result.first.c_str(), result.second);
}
