#pragma once

#include <filesystem>
#include <stdexcept>
#include <string_view>
#include <system_error>

#include "store/header.hpp"

namespace learnsweep {

/// The disk, a quota or the limit on a file's size has no room for the results.
class NoRoom : public std::runtime_error {
 public:
  NoRoom(const std::filesystem::path& path, double bytes, std::string_view cause);
};

bool means_no_room(const std::system_error& error);
/// Throws NoRoom if this process may not write so far into a file.
void check_size_limit(const std::filesystem::path& path, double bytes);

/// A complete results file under a temporary name. Unless it is published, it is removed.
class Draft {
 public:
  /// Builds the file that `plan` describes, with all the results of `old` (which may be null),
  /// and sets the plan's offsets. Its memory does not grow with the file.
  Draft(Header& plan, const Header* old);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  /// Puts it in place of the results file, in one step.
  void publish();

  /// Removes the draft of a run that was killed.
  static void discard(const std::filesystem::path& results);

 private:
  std::filesystem::path results_;
  bool published_ = false;
};

}  // namespace learnsweep
