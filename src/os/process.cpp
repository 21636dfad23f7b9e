#include "os/process.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <fmt/format.h>

#include "learnsweep/os/environment.hpp"
#include "text/split.hpp"

namespace learnsweep {
namespace {

/// The first line of a file; empty if it cannot be read.
std::string first_line(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

int width_of(int descriptor) {
  if (isatty(descriptor) == 0) return 0;
  winsize size{};
  return ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/// mpirun gives its ranks a pipe, and copies from it to its own standard error.
int width_of_parent() {
  const std::string link = fmt::format("/proc/{}/fd/2", getppid());
  std::error_code ignored;
  const std::string device = std::filesystem::read_symlink(link, ignored);
  if (!device.starts_with("/dev/pts/") && !device.starts_with("/dev/tty")) return 0;
  const int descriptor = open(device.c_str(), O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return 0;
  const int width = width_of(descriptor);
  close(descriptor);
  return width;
}

/// Those after the name, which may itself hold spaces.
std::vector<std::string> status_fields(const std::string& pid) {
  const std::string line = first_line(fmt::format("/proc/{}/stat", pid));
  return split(std::string_view(line).substr(line.rfind(')') + 1), " ");
}

}  // namespace

ProcessFacts process_facts(const std::string& pid) {
  constexpr std::size_t kBirth = 19;
  const auto fields = status_fields(pid);
  if (fields.size() <= kBirth) return {};
  return {.birth = fields[kBirth], .zombie = fields[0] == "Z" || fields[0] == "X"};
}

std::vector<std::filesystem::path> ancestors_programs() {
  constexpr std::size_t kParent = 1;
  std::vector<std::filesystem::path> programs;
  for (auto fields = status_fields("self"); fields.size() > kParent;
       fields = status_fields(fields[kParent])) {
    std::error_code hidden;
    auto program = std::filesystem::read_symlink("/proc/" + fields[kParent] + "/exe", hidden);
    if (!hidden) programs.push_back(std::move(program));
  }
  return programs;
}

std::string own_pid_space() {
  std::error_code error;
  const auto name_space = std::filesystem::read_symlink("/proc/self/ns/pid", error);
  const std::string boot = first_line("/proc/sys/kernel/random/boot_id");
  return error || boot.empty() ? "" : boot + "/" + name_space.string();
}

std::optional<std::string> process_environment(const char* name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here changes the environment
  const char* value = std::getenv(name);
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

std::vector<std::string> own_variables() {
  std::vector<std::string> assignments;
  for (char** entry = environ; *entry != nullptr; ++entry) assignments.emplace_back(*entry);
  return assignments;
}

int terminal_width(bool under_launcher) {
  if (process_environment("TERM") == "dumb") return 0;
  return under_launcher ? width_of_parent() : width_of(STDERR_FILENO);
}

}  // namespace learnsweep
