#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// A formula as it was typed: parsing and printing. docs/formulas.md defines the language.

namespace learnsweep::formula {

// The canonical spelling of a formula within these limits is within them too.
inline constexpr std::size_t kMaxCharacters = 100'000;
inline constexpr std::size_t kMaxTokens = 4000;
inline constexpr std::size_t kMaxNameLength = 40;
inline constexpr int kMaxDepth = 64;

/// A fault at one place of a formula.
class Mistake : public std::runtime_error {
 public:
  Mistake(std::size_t place, const std::string& problem, std::string the_remedy)
      : std::runtime_error(problem), at(place), remedy(std::move(the_remedy)) {}

  /// The remedy, and below it the formula with a mark under the fault.
  [[nodiscard]] std::string shown_in(std::string_view text) const;

  std::size_t at;  ///< in bytes
  std::string remedy;
};

struct Syntax {
  enum class Kind : std::uint8_t { number, name, operation, call };

  Kind kind = Kind::number;
  /// A name as typed, with any indices, as in "Q[1,2]"; or an operator or function, in lower case.
  std::string text;
  double value = 0;
  std::vector<Syntax> operands;
  std::size_t at = 0;
};

struct Formula {
  struct Definition {
    std::string name;  ///< in lower case
    Syntax value;
    std::size_t at = 0;
    bool is_memory = false;
  };

  std::vector<Definition> definitions;
  Syntax result;

  /// For a formula that is worked out again and again: a name that is used in its own definition,
  /// or before it, becomes a memory. There it stands for the value that it had the last time.
  void find_memories();
  /// Whether the name, in lower case, is a memory or one of the first `count` definitions.
  [[nodiscard]] bool defines(std::string_view name, std::size_t count) const;
  /// Each use of a name that is not `pi`, a memory, or defined before.
  [[nodiscard]] std::vector<const Syntax*> free_names() const;
};

struct Function {
  std::string_view name;
  std::string_view arguments;
  std::string_view meaning;
  std::size_t least_arguments = 1;
  std::size_t most_arguments = 1;
};

std::span<const Function> functions();
/// Whether the language itself uses this word, in lower case.
bool is_reserved_word(std::string_view word);
/// Whether a formula could name it.
bool is_identifier(std::string_view text);

/// Throws a Mistake.
Formula parse(std::string_view text);

/// One spelling for all that parse alike. `spell` gives that of a free name, from its lower case.
std::string print(const Formula& formula,
                  const std::function<std::string(const std::string&)>& spell = {});

}  // namespace learnsweep::formula
