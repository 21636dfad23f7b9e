#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace learnsweep::sweep_file {

/// Where the user wrote something.
struct Place {
  int line = 0;                       ///< from 1; 0 for the file as a whole
  std::optional<std::size_t> option;  ///< instead, on the command line: see `Faults::add_option`
};

struct Fault {
  Place place;
  std::string key;      ///< may be empty
  std::string problem;  ///< lower case, with no full stop
  std::string remedy;   ///< a sentence
};

/// Collects what is wrong with a sweep, so that the user hears of it all in one go.
class Faults {
 public:
  explicit Faults(std::string_view file_name) : file_name_(file_name) {}

  /// The place of a command-line option, such as "--set N=10".
  Place add_option(std::string_view option, std::string_view argument);
  /// Faults of one place and key that differ only in their numbers are reported once.
  void add(Fault fault);
  /// For a formula with a wrong name, with which the problem begins. Only the model knows what the
  /// formula may name. If it refuses the same name later, its remedy joins this fault's.
  void add_wrong_name(Fault fault);

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  /// "sweep.yaml:12"
  [[nodiscard]] std::string describe(const Place& place) const;

  /// These throw an InputError that lists the faults in the order of the file.
  void throw_if_any() const;
  /// For a fault after which reading cannot go on.
  [[noreturn]] void stop(Fault fault);

 private:
  static constexpr std::size_t kMostKept = 1000;

  struct Entry {
    Fault fault;
    bool has_likes = false;
    bool is_wrong_name = false;
    std::string models_remedy;
  };

  void enter(Entry entry);
  [[nodiscard]] std::string report() const;

  std::string file_name_;
  std::vector<std::string> options_;
  std::map<std::string, Entry> entries_;  ///< by what repeats have in common
};

}  // namespace learnsweep::sweep_file
