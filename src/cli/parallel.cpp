#include "cli/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <vector>

#include "learnsweep/runner/launch.hpp"
#include "runner/reporter.hpp"

namespace learnsweep::cli {

void for_each_index(std::size_t count, const std::function<void(std::size_t)>& work,
                    std::string_view items) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> finished = 0;
  std::vector<std::future<void>> workers;
  while (workers.size() < std::min(static_cast<std::size_t>(allowed_cores()), count)) {
    workers.push_back(std::async(std::launch::async, [&] {
      for (std::size_t i = next++; i < count; i = next++, ++finished) work(i);
    }));
  }
  runner::Reporter reporter(items.empty(), false);
  for (std::future<void>& worker : workers) {
    while (worker.wait_for(200ms) == std::future_status::timeout) {
      runner::Progress progress{.finished = finished, .trajectories = count, .items = items};
      progress.fraction = static_cast<double>(progress.finished) / static_cast<double>(count);
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      if (progress.finished >= workers.size())
        progress.seconds_left = elapsed.count() * (1 / progress.fraction - 1);
      reporter.show(progress);
    }
    worker.get();
  }
}

}  // namespace learnsweep::cli
