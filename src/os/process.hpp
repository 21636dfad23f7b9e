#pragma once

#include <filesystem>
#include <string>
#include <vector>

// What the kernel knows of a process: its identity, its environment and its terminal.

namespace learnsweep {

struct ProcessFacts {
  /// When it started. Empty if it cannot be seen: /proc may hide others' processes.
  std::string birth;
  bool zombie = false;
};

/// `pid` is a number, or "self".
ProcessFacts process_facts(const std::string& pid);
/// The files that this process's parent, grandparent and so on run, where they can be seen.
std::vector<std::filesystem::path> ancestors_programs();
/// The kernel's boot and the namespace of process ids. Empty if they are unknown.
std::string own_pid_space();

/// The whole environment, as NAME=VALUE.
std::vector<std::string> own_variables();

/// The columns of the terminal behind standard error; 0 if there is none, or it is dumb.
int terminal_width(bool under_launcher);

}  // namespace learnsweep
