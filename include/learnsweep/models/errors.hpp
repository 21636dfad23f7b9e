#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace learnsweep {

/// The user asked for something that cannot be done, and nothing was written: exit code 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A model's reason for not accepting a point. The sweep reader adds the file and the key's line.
class Refusal : public InputError {
 public:
  Refusal(std::string blamed_key, std::string the_problem, std::string the_remedy)
      : InputError(blamed_key + ": " + the_problem + ". " + the_remedy),
        key(std::move(blamed_key)),
        problem(std::move(the_problem)),
        remedy(std::move(the_remedy)) {}

  std::string key;
  std::string problem;  ///< lower case, with no full stop
  std::string remedy;   ///< a sentence
};

/// Thrown by a learner whose algorithm breaks down, as it always would on these examples. The
/// trajectory is marked diverged, with this reason.
class Breakdown : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace learnsweep
