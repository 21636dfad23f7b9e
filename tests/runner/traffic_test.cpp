#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "runner/disk_thread.hpp"
#include "runner/messages.hpp"
#include "runner/reporter.hpp"

namespace learnsweep::runner {
namespace {

Delivery full_delivery() {
  return {.order = 7,
          .trajectories = {{.point = 3,
                            .replica = 4,
                            .status = Status::diverged,
                            .message = "why",
                            .step = 100,
                            .recorded = 2,
                            .state = {1, 2},
                            .values = {{3, 4}, {}}}},
          .theories = {{5, {{6}}}},
          .warnings = {"mind"},
          .checkpoint = "saved",
          .last = true};
}

TEST(Messages, ADeliveryArrivesWhole) {
  const auto got = std::get<Delivery>(decode(encode(full_delivery())));
  EXPECT_THAT(got.trajectories, testing::ElementsAre(testing::FieldsAre(
                                    3, 4, Status::diverged, "why", 100, 2,
                                    std::vector<double>{1, 2}, Columns{{3, 4}, {}})));
  EXPECT_EQ(got.theories.at(0).columns, Columns{{6}});
  EXPECT_EQ(got.warnings.at(0), "mind");
  EXPECT_TRUE(got.order == 7 && got.checkpoint == "saved" && got.last && !got.written &&
              !got.declined);
}

TEST(Messages, AnyTruncationIsNoticed) {
  const std::string bytes = encode(full_delivery());
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(decode(std::string_view(bytes).substr(0, size)), std::runtime_error);
  }
}

TEST(DiskThread, GathersWhatArrivesDuringASyncIntoOneBatch) {
  Doorbell doorbell;
  std::atomic<bool> syncing = false;
  std::atomic<bool> released = false;
  std::vector<std::size_t> batches;
  {
    DiskThread disk(
        [&](std::vector<Delivery>& batch) {
          if (batch.empty()) return;
          batches.push_back(batch.size());
          syncing = true;
          while (!released) std::this_thread::yield();
        },
        doorbell);
    disk.add({});
    disk.hurry();
    while (!syncing) std::this_thread::yield();
    for (int i = 0; i < 5; ++i) disk.add({});
    EXPECT_EQ(disk.backlog_bytes(), 6 * Delivery().bytes());
    released = true;
  }
  EXPECT_THAT(batches, testing::ElementsAre(1, 5));
}

TEST(DiskThread, HandsOnAnError) {
  Doorbell doorbell;
  DiskThread disk([](auto&) { throw std::runtime_error("disk full"); }, doorbell);
  disk.add({});
  disk.hurry();
  while (disk.backlog_bytes() > 0) doorbell.wait(1);
  EXPECT_EQ(disk.take_error(), "disk full");
}

TEST(Reporter, TheBarFitsAnyTerminal) {
  const Progress half{.fraction = 0.5, .finished = 10, .trajectories = 40, .seconds_left = 185};
  EXPECT_EQ(progress_line(half, 0), " 50%, 10 of 40 trajectories, 3 min 05 s left");
  EXPECT_THAT(progress_line(half, 80), testing::StartsWith("[########........]  50%"));
  for (int width = 1; width < 200; ++width) EXPECT_LT(progress_line(half, width).size(), width);
}

TEST(Reporter, ShowsTheTheoryWhileItIsUnfinished) {
  Progress progress{.trajectories = 4, .finished_theories = 1, .theories = 2};
  EXPECT_EQ(progress_line(progress, 0), "  0%, 0 of 4 trajectories, theory 1 of 2");
  progress.finished_theories = 2;
  EXPECT_EQ(progress_line(progress, 0), "  0%, 0 of 4 trajectories");
}

}  // namespace
}  // namespace learnsweep::runner
