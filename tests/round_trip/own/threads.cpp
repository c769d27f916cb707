// Threads, and exceptions that pass between them and through the standard library.
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <exception>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

struct Tally {
  std::string name = "tally";
  long sum = 0;
  ~Tally();
};
static std::atomic<long> total;
Tally::~Tally() { total += sum + name.size(); }
static thread_local Tally tally;

int main() {
  std::mutex lock;
  std::vector<std::string> lines;
  std::exception_ptr faults[3];
  std::vector<std::thread> threads;
  auto shared = std::make_shared<std::vector<int>>(10, 7);
  for (int n = 0; n < 3; n++) {
    threads.emplace_back([&, n, shared] {
      try {
        for (int at = n;; at++) tally.sum += shared->at(at);
      } catch (const std::out_of_range &) {
        std::lock_guard<std::mutex> guard(lock);
        lines.push_back(std::to_string(tally.sum));
        faults[n] = std::make_exception_ptr(std::runtime_error("from " + std::to_string(n)));
      }
    });
  }
  for (auto &thread : threads) thread.join();
  for (auto &fault : faults) {
    try {
      std::rethrow_exception(fault);
    } catch (const std::exception &error) {
      lines.push_back(error.what());
    }
  }
  std::sort(lines.begin(), lines.end());
  for (auto &line : lines) std::puts(line.c_str());
  std::printf("%ld %ld\n", total.load(), shared.use_count());
}
