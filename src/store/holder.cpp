#include "store/holder.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <limits>
#include <memory>

#include <fmt/format.h>

#include "store/text_records.hpp"

namespace learnsweep {
namespace {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// All that a stream gives, without the last line break; empty if it did not open.
std::string drain(std::FILE* opened, int (*close)(std::FILE*)) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(opened, close);
  std::string text;
  std::array<char, 4096> buffer{};
  while (stream) {
    const std::size_t got = std::fread(buffer.data(), 1, buffer.size(), stream.get());
    if (got == 0) break;
    text.append(buffer.data(), got);
  }
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

std::string contents_of(const std::string& path) {
  return drain(std::fopen(path.c_str(), "re"), std::fclose);
}

/// `command` must hold no text from outside.
std::string output_of(const std::string& command) {
  return drain(::popen(fmt::format("timeout 20 {} 2>&1 </dev/null", command).c_str(), "re"),
               ::pclose);
}

// Of /proc/PID/stat, counted after the name, which may itself hold spaces.
constexpr std::size_t kStateField = 0;
constexpr std::size_t kBirthField = 19;

/// Empty if the process cannot be seen.
std::vector<std::string> process_facts(const std::string& pid) {
  const std::string line = contents_of(fmt::format("/proc/{}/stat", pid));
  auto fields = split(std::string_view(line).substr(line.rfind(')') + 1), " ");
  if (fields.size() <= kBirthField) fields.clear();
  return fields;
}

std::string own_pid_space() {
  std::error_code error;
  const auto name_space = std::filesystem::read_symlink("/proc/self/ns/pid", error);
  const std::string boot = contents_of("/proc/sys/kernel/random/boot_id");
  return error || boot.empty() ? "" : boot + "/" + name_space.string();
}

std::string own_cluster() {
  if (std::string name = environment("SLURM_CLUSTER_NAME"); !name.empty()) return name;
  for (const std::string& line : split(output_of("scontrol show config"), "\n")) {
    const auto words = split(line, " ");
    if (words.size() == 3 && words[0] == "ClusterName") return words[2];
  }
  return "";
}

}  // namespace

Holder Holder::this_process() {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  const auto facts = process_facts("self");
  return {.host = host.data(),
          .pid = std::to_string(::getpid()),
          .pid_space = own_pid_space(),
          .birth = facts.empty() ? "" : facts[kBirthField],
          .cluster = environment("SLURM_CLUSTER_NAME"),
          .job = environment("SLURM_JOB_ID"),
          .restarts = environment("SLURM_RESTART_COUNT")};
}

Holder Holder::parse(std::string_view text) {
  auto fields = parse_fields(text);
  return {fields["host"],    fields["pid"], fields["pid_space"], fields["birth"],
          fields["cluster"], fields["job"], fields["restarts"]};
}

std::string Holder::format() const {
  return format_fields({{"host", host},
                        {"pid", pid},
                        {"pid_space", pid_space},
                        {"birth", birth},
                        {"cluster", cluster},
                        {"job", job},
                        {"restarts", restarts}});
}

std::string Holder::describe() const {
  return fmt::format("process {} on {}{}", pid, host, job.empty() ? "" : ", SLURM job " + job);
}

Holder::Fate Holder::fate_here() const {
  const std::int64_t number = parse_integer(pid).value_or(0);
  if (number <= 0 || number > std::numeric_limits<pid_t>::max() || pid_space.empty() ||
      pid_space != own_pid_space()) {
    return Fate::unknown;
  }
  if (::kill(static_cast<pid_t>(number), 0) != 0 && errno == ESRCH) return Fate::dead;
  const auto facts = process_facts(pid);
  if (facts.empty() || birth.empty()) return Fate::unknown;  // /proc may hide others' processes
  const bool zombie = facts[kStateField] == "Z" || facts[kStateField] == "X";
  return zombie || facts[kBirthField] != birth ? Fate::dead : Fate::alive;
}

bool Holder::job_has_ended() const {
  const std::int64_t number = parse_integer(job).value_or(0);
  // Clusters that share a file system number their jobs separately.
  if (number <= 0 || cluster.empty() || cluster != own_cluster()) return false;
  if (job == environment("SLURM_JOB_ID")) {
    return parse_integer(environment("SLURM_RESTART_COUNT")).value_or(0) >
           parse_integer(restarts).value_or(0);
  }
  const std::string answer = output_of(fmt::format("squeue -h -t all -j {} -o '%A %T'", number));
  if (answer.find("Invalid job id") != std::string::npos) return true;
  // The number of an array's last task also lists its siblings.
  constexpr std::array<std::string_view, 11> kOver{
      "BOOT_FAIL", "CANCELLED", "COMPLETED",     "DEADLINE", "FAILED", "NODE_FAIL",
      "PENDING",   "PREEMPTED", "OUT_OF_MEMORY", "REQUEUED", "TIMEOUT"};
  return std::ranges::any_of(split(answer, "\n"), [&](const std::string& line) {
    const auto words = split(line, " ");
    return words.size() == 2 && words[0] == job && std::ranges::count(kOver, words[1]) > 0;
  });
}

}  // namespace learnsweep
