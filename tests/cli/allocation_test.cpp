#include "cli/allocation.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <map>

#include "store/text_records.hpp"

namespace learnsweep::cli {
namespace {

Allocation asked(const std::string& options, std::map<std::string, std::string> variables = {}) {
  return read_allocation(split(options, " "), [&](const char* name) {
    return variables.contains(name) ? std::optional(variables[name]) : std::nullopt;
  });
}

TEST(Allocation, CountsRanksInEverySpelling) {
  for (const char* options :
       {"-n8", "-n 8", "--ntasks=8", "--ntasks 8", "-Hn8", "-vQn 8", "-n2 -n8", "-k -n8", "-N8",
        "--requeue -n8", "-n8 -J -n3", "-n8 -Jn3", "--nodes=2-4 --ntasks-per-node 4",
        "-N2 --tasks-per-node=4", "--ntasks-per-n=8", "--exclusive -n8"}) {
    EXPECT_EQ(asked(options).ranks, 8U) << options;
  }
  EXPECT_EQ(asked("").ranks, 1U);
  EXPECT_EQ(asked("-n 2k").ranks, 2048U);
  for (const char* options : {"-N2 --exclusive", "-w n[1-4]", "--ntasks-per-core=1", "-n2 : -n4"}) {
    EXPECT_EQ(asked(options).ranks, std::nullopt) << options;
  }
}

TEST(Allocation, OptionsWinOverVariables) {
  const std::map<std::string, std::string> site{{"SBATCH_MEM_PER_CPU", "2G"},
                                                {"SBATCH_TIMELIMIT", "10"}};
  EXPECT_EQ(asked("", site).bytes_per_cpu, 2U << 30);
  EXPECT_EQ(asked("--time-min=1", site).seconds, 600);
  const Allocation given = asked("--mem 500 -t1:00:00 -N2 -n7 --cpus-per-task 3", site);
  EXPECT_EQ(given.bytes_per_cpu, std::nullopt);
  EXPECT_EQ(given.bytes_per_node, 500 << 20);
  EXPECT_EQ(given.seconds, 3600);
  EXPECT_EQ(given.ranks_per_node, 4U);
  EXPECT_EQ(given.cpus_per_rank, 3U);
  EXPECT_EQ(asked("--mem=0").bytes_per_node, INFINITY);
}

TEST(Allocation, KnowsWhichArraysRunTasksAtOnce) {
  for (const char* options :
       {"-a0-9", "-a 1,5", "--array=0-9%2", "--array 0-99%10", "--arr=0-8:2"}) {
    EXPECT_EQ(asked(options).tasks, Allocation::Tasks::at_once) << options;
  }
  for (const char* options : {"", "-a 3", "-a3%2", "-A 1-2"}) {
    EXPECT_EQ(asked(options).tasks, Allocation::Tasks::one) << options;
  }
  EXPECT_EQ(asked("--array=0-9%1").tasks, Allocation::Tasks::in_turn);
  EXPECT_EQ(asked("", {{"SBATCH_ARRAY_INX", "1-4"}}).tasks, Allocation::Tasks::at_once);
}

}  // namespace
}  // namespace learnsweep::cli
