#include "learnsweep/runner/launch.hpp"

#include <gmock/gmock.h>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <csignal>
#include <map>

#include "os/posix_file.hpp"
#include "os/subprocess.hpp"
#include "runner/batch_script.hpp"
#include "runner/disk_thread.hpp"
#include "runner/stopping.hpp"
#include "runner/units.hpp"

namespace learnsweep::runner {
namespace {

Environment with(std::map<std::string, std::string> variables) {
  return [variables = std::move(variables)](const char* name) {
    const auto found = variables.find(name);
    return found == variables.end() ? std::nullopt : std::optional(found->second);
  };
}

TEST(Launch, IsPlainWithoutALauncherEvenInAnAllocation) {
  const Launch launch = detect_launch(with({{"SLURM_JOB_ID", "7"}, {"SLURM_NTASKS", "4"}}));
  EXPECT_FALSE(launch.has_launcher());
  EXPECT_EQ(launch.slurm_tasks, 4);
  EXPECT_EQ(launch.default_threads(), allowed_cores());
}

TEST(Launch, TrustsMpirunOverTheStepThatStartedItsDaemons) {
  const Launch launch = detect_launch(with({{"OMPI_COMM_WORLD_RANK", "5"},
                                            {"OMPI_COMM_WORLD_SIZE", "8"},
                                            {"SLURM_STEP_NUM_TASKS", "2"},
                                            {"SLURM_PROCID", "1"}}));
  EXPECT_EQ(launch.kind, Launch::Kind::mpi);
  EXPECT_EQ(launch.rank, 5);
  EXPECT_EQ(launch.ranks, 8);
  EXPECT_EQ(launch.default_threads(), 1);
}

TEST(Launch, KnowsHydrasPmiPort) {
  const Launch launch =
      detect_launch(with({{"PMI_PORT", "localhost:1"}, {"PMI_ID", "1"}, {"MPI_LOCALNRANKS", "3"}}));
  EXPECT_EQ(launch.kind, Launch::Kind::mpi);
  EXPECT_EQ(launch.rank, 1);
  EXPECT_EQ(launch.ranks, 3);
  EXPECT_FALSE(detect_launch(with({{"PMI_ID", "1"}})).has_launcher());
}

TEST(Launch, NamesTheProcessManagerThatTheLibraryMustSuit) {
  const auto manager = [](std::map<std::string, std::string> variables) {
    return detect_launch(with(std::move(variables))).manager;
  };
  EXPECT_EQ(manager({{"OMPI_COMM_WORLD_RANK", "0"}, {"PMIX_RANK", "0"}}),
            Launch::Manager::open_mpi);
  EXPECT_EQ(manager({{"PMI_RANK", "0"}, {"MPI_LOCALNRANKS", "2"}}), Launch::Manager::hydra);
  EXPECT_EQ(manager({{"PMIX_RANK", "0"}}), Launch::Manager::pmix);
  EXPECT_EQ(manager({{"PMI_RANK", "0"}}), Launch::Manager::pmi);
}

TEST(Launch, IsAloneOnlyWhereTheLauncherSaysSo) {
  const auto is_alone = [](std::map<std::string, std::string> variables) {
    return detect_launch(with(std::move(variables))).is_surely_alone;
  };
  EXPECT_TRUE(is_alone({{"PMI_RANK", "0"}, {"PMI_SIZE", "1"}}));
  EXPECT_TRUE(is_alone(
      {{"PMIX_RANK", "0"}, {"PMIX_NAMESPACE", "slurm.pmix.7.0"}, {"SLURM_STEP_NUM_TASKS", "1"}}));
  // These count the ranks of one node, or a launcher's daemons.
  EXPECT_FALSE(is_alone({{"PMI_PORT", "localhost:1"}, {"PMI_ID", "0"}, {"MPI_LOCALNRANKS", "1"}}));
  EXPECT_FALSE(is_alone({{"PMIX_RANK", "0"}, {"SLURM_STEP_NUM_TASKS", "1"}}));
}

TEST(Launch, IgnoresWhatAnotherManagerLeftInTheShell) {
  const Launch pmix = detect_launch(with({{"PMI_RANK", "0"},
                                          {"PMI_SIZE", "1"},
                                          {"PMIX_RANK", "0"},
                                          {"PMIX_NAMESPACE", "slurm.pmix.7.1"},
                                          {"SLURM_STEP_ID", "1"},
                                          {"SLURM_STEP_NUM_TASKS", "2"}}));
  EXPECT_EQ(pmix.manager, Launch::Manager::pmix);
  EXPECT_EQ(pmix.ranks, 2);
  EXPECT_FALSE(pmix.is_surely_alone);
  const Launch pmi2 = detect_launch(with({{"PMIX_RANK", "0"},
                                          {"PMIX_NAMESPACE", "slurm.pmix.7.0"},
                                          {"PMI_RANK", "1"},
                                          {"PMI_SIZE", "2"},
                                          {"SLURM_STEP_ID", "10"}}));
  EXPECT_EQ(pmi2.manager, Launch::Manager::pmi);
  EXPECT_EQ(pmi2.rank, 1);
  const Launch port = detect_launch(with({{"PMI_RANK", "0"},
                                          {"PMI_SIZE", "1"},
                                          {"PMI_PORT", "localhost:1"},
                                          {"PMI_ID", "0"},
                                          {"MPI_LOCALNRANKS", "1"}}));
  EXPECT_FALSE(port.is_surely_alone);
  const Launch none =
      detect_launch(with({{"PMI_RANK", "0"}, {"PMI_SIZE", "1"}, {"SLURM_STEP_NUM_TASKS", "2"}}));
  EXPECT_EQ(none.ranks, 2);
  const Launch hydra = detect_launch(with(
      {{"SLURM_PTY_PORT", "1"}, {"PMI_RANK", "1"}, {"PMI_SIZE", "2"}, {"MPI_LOCALNRANKS", "2"}}));
  EXPECT_EQ(hydra.kind, Launch::Kind::mpi);
  EXPECT_EQ(hydra.rank, 1);
}

TEST(Launch, TellsTheThreeKindsOfSrunApart) {
  const Launch pmix = detect_launch(
      with({{"SLURM_STEP_NUM_TASKS", "4"}, {"PMIX_RANK", "3"}, {"SLURM_CPUS_PER_TASK", "6"}}));
  EXPECT_EQ(pmix.kind, Launch::Kind::mpi);
  EXPECT_EQ(pmix.default_threads(), 6);
  const Launch bare = detect_launch(with({{"SLURM_STEP_NUM_TASKS", "4"}, {"SLURM_PROCID", "2"}}));
  EXPECT_EQ(bare.kind, Launch::Kind::copies);
  EXPECT_EQ(bare.rank, 2);
  EXPECT_FALSE(
      detect_launch(with({{"SLURM_STEP_NUM_TASKS", "4"}, {"SLURM_PTY_PORT", "1"}})).has_launcher());
}

/// The launch of a process whose SLURM task, a descendant of an interactive shell, reads `input`.
Launch launch_below_a_shell(int input, const std::string& rank) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  std::string program = "sleep";
  std::string seconds = "600";
  const std::array<char*, 3> words{program.data(), seconds.data(), nullptr};
  pid_t task = 0;
  const int error = posix_spawnp(&task, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(input);
  if (error != 0) throw std::runtime_error("cannot start sleep");
  Launch launch = detect_launch(with({{"SLURM_PTY_PORT", "1"},
                                      {"SLURM_STEP_NUM_TASKS", "4"},
                                      {"SLURM_TASK_PID", std::to_string(task)},
                                      {"SLURM_PROCID", rank},
                                      {"PMIX_RANK", rank}}));
  kill(task, SIGKILL);
  waitpid(task, nullptr, 0);
  return launch;
}

TEST(Launch, TellsAnInteractiveShellsCommandsAndJobsFromItsSteps) {
  EXPECT_FALSE(launch_below_a_shell(posix_openpt(O_RDWR | O_NOCTTY), "0").has_launcher());
  EXPECT_FALSE(launch_below_a_shell(open("/dev/null", O_RDONLY), "0").has_launcher());
  for (const int rank : {0, 3}) {
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe(ends.data()), 0);
    const Launch launch = launch_below_a_shell(ends[0], std::to_string(rank));
    close(ends[1]);
    EXPECT_EQ(launch.kind, Launch::Kind::mpi);
    EXPECT_EQ(launch.rank, rank);
    EXPECT_EQ(launch.ranks, 4);
  }
}

TEST(Launch, SharesTheMemoryThatSlurmGrants) {
  EXPECT_EQ(rank_memory(4, with({{"SLURM_MEM_PER_NODE", "100"}})), 25 << 20);
  EXPECT_EQ(rank_memory(2, with({{"SLURM_MEM_PER_CPU", "10"}, {"SLURM_CPUS_ON_NODE", "8"}})),
            40 << 20);
  EXPECT_EQ(node_memory(with({{"SLURM_MEM_PER_NODE", "0"}})), node_memory(with({})));
}

TEST(Units, ReadsDurationsAsSlurmAndPeopleWriteThem) {
  const std::map<std::string, double> durations{
      {"10", 600},        {"1:30", 90},           {"2:00:05", 7205}, {"1-12", 129600},
      {"1-00:30", 88200}, {"2-01:02:03", 176523}, {"90s", 90},       {"10m", 600},
      {"1.5H", 5400},     {"1h 30min", 5400},     {"250ms", 0.25},   {"UNLIMITED", INFINITY}};
  for (const auto& [text, seconds] : durations) EXPECT_EQ(parse_duration(text), seconds) << text;
  for (const char* text :
       {"", "s", "-5", "1:2:3:4", "1-2-3", "5:", "1h30", "nan", "1,5h", "1e999", "INVALID"}) {
    EXPECT_EQ(parse_duration(text), std::nullopt) << text;
  }
}

TEST(Units, ReadsSizes) {
  const std::map<std::string, double> sizes{
      {"512", 512 << 20}, {"4k", 4096}, {"1.5GiB", 3U << 29}, {"2 MB", 2 << 20}, {"100B", 100}};
  for (const auto& [text, bytes] : sizes) EXPECT_EQ(parse_size(text), bytes) << text;
  for (const char* text : {"", "G", "-1G", "1X", "1Gx", "1G1M"}) {
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
  }
}

TEST(Stopping, MarginGrowsWithTheStateButLeavesTimeToWork) {
  EXPECT_DOUBLE_EQ(stop_margin(10, 0), 1);
  EXPECT_DOUBLE_EQ(stop_margin(3600, 0), 30);
  EXPECT_DOUBLE_EQ(stop_margin(3600, 5e9), 130);
  EXPECT_DOUBLE_EQ(stop_margin(3600, 5e15), 1800);
}

TEST(Writers, RanksWriteOnlyWhereCachesAreCoherent) {
  constexpr std::uint32_t kExt4 = 0xEF53;
  constexpr std::uint32_t kNfs = 0x6969;
  constexpr std::uint32_t kLustre = 0x0BD00BD0;
  EXPECT_TRUE(ranks_may_write(kExt4, true));
  EXPECT_TRUE(ranks_may_write(kLustre, false));
  EXPECT_FALSE(ranks_may_write(kExt4, false));
  EXPECT_FALSE(ranks_may_write(kNfs, true));
  EXPECT_EQ(file_system_of("/proc"), 0x9FA0);
}

TEST(BatchScript, AShellReadsEveryWordBackUnchanged) {
  std::string every_byte;
  for (int byte = 1; byte < 256; ++byte) every_byte += static_cast<char>(byte);
  for (const std::string& text : std::vector<std::string>{"", "a b", "it's", "$HOME `id` \\", "~",
                                                          "*", "a\r\nb", every_byte}) {
    EXPECT_EQ(call({"bash", "-c", "printf '[%s]' " + shell_word(text)}, 600).output,
              "[" + text + "]");
  }
}

TEST(Subprocess, ReportsFailuresAndEndsAProgramThatHangs) {
  EXPECT_EQ(call({"sh", "-c", "exit 3"}, 600).exit_code, 3);
  EXPECT_EQ(call({"sh", "-c", "echo no >&2"}, 600, Complaints::collected).output, "no\n");
  EXPECT_EQ(call({"/no/such/program"}, 600).exit_code, 127);
  EXPECT_EQ(call({"sleep", "600"}, 0.01).exit_code, 128 + 9);
}

}  // namespace
}  // namespace learnsweep::runner
