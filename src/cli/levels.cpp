#include "cli/levels.hpp"

#include <sys/prctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/cpu_check.hpp"
#include "learnsweep/numerics/build_info.hpp"
#include "learnsweep/os/environment.hpp"

namespace learnsweep::cli {
namespace {

constexpr std::string_view kWideLevel = "x86-64-v4";
constexpr std::string_view kFrontLevel = "x86-64-v3";
constexpr std::array<std::string_view, 5> kLevels{"x86-64", "x86-64-v2", kFrontLevel, kWideLevel,
                                                  "aarch64"};

std::string requested_level() {
  return process_environment("LEARNSWEEP_ISA").value_or("");
}

/// Empty without /proc.
std::string own_program() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

std::string wide_program_of(const std::string& front) {
  return fmt::format("{}-{}", front, kWideLevel);
}

bool file_contains(const std::string& path, std::string_view text) {
  std::ifstream file(path, std::ios::binary);
  // Each piece begins with the end of the last.
  std::string piece(text.size() + 65536, '\0');
  while (file) {
    file.read(&piece[text.size()], static_cast<std::streamsize>(piece.size() - text.size()));
    const std::size_t size = text.size() + static_cast<std::size_t>(file.gcount());
    if (memmem(piece.data(), size, text.data(), text.size()) != nullptr) return true;
    std::memmove(piece.data(), &piece[size - text.size()], text.size());
  }
  return false;
}

std::string why_unavailable(std::string_view level) {
  const std::string_view own = instruction_level();
  if (level != kWideLevel || own != kFrontLevel)
    return fmt::format("this program was built for {}", own);
  if (!cpu_has_wide_level()) {
    utsname host{};
    uname(&host);
    return fmt::format("the processor of {} lacks AVX-512", host.nodename);
  }
  return fmt::format("{} is missing, cannot be run, or is from another build",
                     wide_program_of(own_program()));
}

}  // namespace

void enter_widest_level(char** argv, std::string_view stamp) {
  if (instruction_level() != kFrontLevel) {
    // ps and killall go by the name of the file, and should find the one that the user started.
    if (const auto front = front_program(); front != own_program())
      prctl(PR_SET_NAME, front.filename().c_str());
    return;
  }
  const std::string level = requested_level();
  if (!(level.empty() || level == kWideLevel) || !cpu_has_wide_level()) return;
  const std::string wide = wide_program_of(own_program());
  // If this fails, the front program gives the same results.
  if (file_contains(wide, stamp)) execv(wide.c_str(), argv);
}

std::optional<std::string> unmet_level() {
  const std::string level = requested_level();
  const std::string_view own = instruction_level();
  if (level.empty() || level == own) return std::nullopt;
  const std::string problem =
      std::ranges::find(kLevels, level) == kLevels.end()
          ? fmt::format("names no level of instructions ({})", fmt::join(kLevels, ", "))
          : "is not available: " + why_unavailable(level);
  return fmt::format("LEARNSWEEP_ISA={} {}. Unset it, or set it to {}", level, problem, own);
}

std::filesystem::path front_program() {
  const std::string own = own_program();
  const std::string suffix = wide_program_of("");
  if (!own.ends_with(suffix)) return own;
  const std::string front = own.substr(0, own.size() - suffix.size());
  return access(front.c_str(), X_OK) == 0 ? front : own;
}

}  // namespace learnsweep::cli
