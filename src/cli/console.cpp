#include "cli/console.hpp"

#include <cerrno>
#include <cstdio>
#include <string>
#include <system_error>

namespace learnsweep::cli {
namespace {

[[noreturn]] void throw_output_error() {
  throw std::system_error(errno != 0 ? errno : EIO, std::generic_category(),
                          "cannot write to standard output");
}

/// In one write, so that the lines of several ranks do not mix.
void print_message(std::string_view level, std::string_view text) {
  std::string line = "learnsweep: ";
  line.append(level).append(": ").append(text);
  if (!line.ends_with('\n')) line += '\n';
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace

void print_result(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) throw_output_error();
}

void flush_results() {
  errno = 0;
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw_output_error();
}

void print_warning(std::string_view text) {
  print_message("warning", text);
}

void print_error(std::string_view text) {
  print_message("error", text);
}

}  // namespace learnsweep::cli
