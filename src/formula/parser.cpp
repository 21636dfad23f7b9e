#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "formula/precedence.hpp"
#include "formula/syntax.hpp"
#include "formula/tokens.hpp"
#include "text/phrases.hpp"
#include "text/spelling.hpp"

namespace learnsweep::formula {
namespace {

/// Familiar functions that the language lacks. Several are one letter away from another function.
constexpr auto kWrittenAs = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"pow", "a^b"},
    {"square", "a^2"},
    {"where", "if(c, a, b)"},
    {"clip", "min(max(a, low), high)"},
    {"tan", "sin(a)/cos(a)"},
    {"sinh", "(exp(a) - exp(-a))/2"},
    {"sech", "1/cosh(a)"},
    {"log1p", "log(1 + a)"},
    {"expm1", "exp(a) - 1"},
    {"gelu", "a*normal_cdf(a)"},
    {"silu", "a*sigmoid(a)"},
    {"elu", "if(a > 0, a, exp(a) - 1)"},
    {"theta", "(a > 0)"},
    {"heaviside", "(a > 0)"},
    {"step", "(a > 0)"},
});

const Function& function_named(const Token& token) {
  const auto found = std::ranges::find(functions(), folded(token.text), &Function::name);
  if (found != functions().end()) return *found;
  const std::string typed = folded(token.text);
  std::vector<std::string> names;
  for (const Function& function : functions()) names.emplace_back(function.name);
  const std::string nearest = nearest_name(typed, names);
  std::string remedy =
      "For a product, write \"*\" before the bracket. \"learnsweep models\" lists "
      "the functions.";
  if (!nearest.empty()) remedy = "Did you mean " + nearest + "?";
  for (const auto& [name, text] : kWrittenAs) {
    if (typed == name) remedy = fmt::format("Write it as {}.", text);
  }
  throw Mistake(token.at, "unknown function " + in_quotes(token.text), remedy);
}

class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(tokens_of(text)) {}

  Formula formula() {
    Formula whole;
    while (peek().kind == Token::Kind::name && tokens_[next_ + 1].text == "=") {
      const Token& name = tokens_[next_];
      const std::string word = folded(name.text);
      if (is_reserved_word(word) ||
          std::ranges::count(whole.definitions, word, &Formula::Definition::name) > 0) {
        throw Mistake(name.at, word + " already has a meaning", "Choose another name.");
      }
      next_ += 2;
      whole.definitions.push_back({word, expression(kEither), name.at});
      if (!take(";") && peek().kind != Token::Kind::end) refuse_next();
      if (peek().kind == Token::Kind::end) {
        whole.find_memories();
        throw Mistake(
            name.at, "the formula ends with a definition, and has no result",
            whole.definitions.back().is_memory
                ? fmt::format("Add the result, as in \"; {}\".", name.text)
                : fmt::format("Leave out \"{} =\", or write \"==\" to compare.", name.text));
      }
    }
    whole.result = expression(kEither);
    if (peek().text == ";" && tokens_[next_ + 1].kind == Token::Kind::end) ++next_;
    if (peek().kind != Token::Kind::end) refuse_next();
    return whole;
  }

 private:
  [[nodiscard]] const Token& peek() const { return tokens_[next_]; }

  bool take(std::string_view symbol) {
    const bool found = peek().kind == Token::Kind::symbol && peek().text == symbol;
    if (found) ++next_;
    return found;
  }

  /// For a token that cannot follow a complete expression.
  [[noreturn]] void refuse_next() const {
    const Token& token = peek();
    if (token.kind != Token::Kind::symbol || token.text == "(" || token.text == "not") {
      throw Mistake(token.at, "an operator is missing before " + in_quotes(token.text),
                    "Write \"*\" for a product, and \";\" after a definition.");
    }
    std::string remedy = "Remove it, or check the brackets.";
    if (token.text == ",")
      remedy = "Write numbers with a point, and several values as a list in [].";
    if (token.text == "=") remedy = "Write \"==\" to compare, and \"<=\" or \">=\" in that order.";
    if (token.text == ";") remedy = "Only a definition, as in \"a = y*h;\", can come before it.";
    throw Mistake(token.at, "unexpected " + in_quotes(token.text), remedy);
  }

  void close(const Token& opening) {
    if (take(")")) return;
    if (peek().kind != Token::Kind::end) refuse_next();
    throw Mistake(opening.at, "this bracket is never closed", "Add the \")\".");
  }

  static Syntax operation(const Token& token, Syntax first) {
    Syntax node{.kind = Syntax::Kind::operation, .text = token.text, .at = token.at};
    node.operands.push_back(std::move(first));
    return node;
  }

  /// Takes all operators that bind at least as tightly as `least`.
  Syntax expression(int least) {
    if (++depth_ > kMaxDepth) {
      throw Mistake(peek().at,
                    fmt::format("the formula is nested deeper than the limit of {}", kMaxDepth),
                    "Give names to its parts, as in \"a = y*h; a*exp(-a)\".");
    }
    Syntax left = operand(least);
    for (bool compared = false; peek().kind == Token::Kind::symbol;) {
      const Token& token = peek();
      const Precedence precedence = binary_precedence(token.text);
      if (precedence < least) break;
      if (std::exchange(compared, precedence == kComparison) && compared) {
        throw Mistake(token.at, "comparisons cannot be chained", "Write \"a < b and b < c\".");
      }
      ++next_;
      left = operation(token, std::move(left));
      left.operands.push_back(expression(precedence == kPower ? kSign : precedence + 1));
    }
    --depth_;
    return left;
  }

  Syntax operand(int least) {
    while (take("+")) continue;
    const Token& token = peek();
    if (take("-")) return operation(token, expression(kSign));
    if (least <= kNegation && take("not")) return operation(token, expression(kNegation));
    if (take("(")) {
      Syntax inner = expression(kEither);
      close(token);
      return inner;
    }
    if (token.kind == Token::Kind::end)
      throw Mistake(token.at, "the formula ends too early", "Add a number or a name.");
    if (token.kind == Token::Kind::symbol) {
      throw Mistake(token.at, "unexpected " + in_quotes(token.text),
                    token.text == "not" ? "Put brackets around \"not\" and its condition."
                                        : "A number, a name or \"(\" belongs here.");
    }
    ++next_;
    if (token.kind == Token::Kind::number) return {.value = token.value, .at = token.at};
    return peek().text == "(" ? call(token) : name(token);
  }

  Syntax name(const Token& token) {
    if (const std::string word = folded(token.text); word != "pi" && is_reserved_word(word))
      throw Mistake(token.at, word + " is a function", "Give its argument in round brackets.");
    Syntax node{.kind = Syntax::Kind::name, .text = token.text, .at = token.at};
    if (!take("[")) return node;
    for (const char* separator = "[";; separator = ",") {
      const Token& index = peek();
      if (index.kind != Token::Kind::number || index.value != std::floor(index.value) ||
          index.value < 1 || index.value > 1e6) {
        throw Mistake(index.at, "an index must be a whole number, counted from 1",
                      "Write indices as in Q[1,2], and use round brackets for all else.");
      }
      node.text += fmt::format("{}{}", separator, index.value);
      ++next_;
      if (!take(",")) break;
    }
    if (!take("]")) throw Mistake(peek().at, "the index is not closed", "Add the \"]\".");
    node.text += ']';
    return node;
  }

  Syntax call(const Token& token) {
    const Function& function = function_named(token);
    Syntax node{.kind = Syntax::Kind::call,
                .text = std::string(function.name == "ln" ? "log" : function.name),
                .at = token.at};
    const Token& opening = tokens_[next_++];
    do {
      node.operands.push_back(expression(kEither));
    } while (take(","));
    close(opening);
    const std::size_t count = node.operands.size();
    if (count < function.least_arguments || count > function.most_arguments ||
        (function.name == "interpolate" && count % 2 == 0)) {
      throw Mistake(token.at,
                    fmt::format("{} cannot take {}", function.name, counted(count, "argument")),
                    fmt::format("Write {}({}).", function.name, function.arguments));
    }
    return node;
  }

  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int depth_ = 0;
};

void add_free_names(const Syntax& node, const Formula& formula, std::size_t defined,
                    std::vector<const Syntax*>& names) {
  for (const Syntax& operand : node.operands) add_free_names(operand, formula, defined, names);
  if (node.kind != Syntax::Kind::name) return;
  const std::string word = folded(node.text);
  if (word != "pi" && !formula.defines(word, defined)) names.push_back(&node);
}

}  // namespace

Formula parse(std::string_view text) {
  return Parser(text).formula();
}

void Formula::find_memories() {
  for (const Syntax* name : free_names()) {
    const auto found = std::ranges::find(definitions, folded(name->text), &Definition::name);
    if (found != definitions.end()) found->is_memory = true;
  }
}

bool Formula::defines(std::string_view name, std::size_t count) const {
  const auto found = std::ranges::find(definitions, name, &Definition::name);
  return found != definitions.end() &&
         (found->is_memory || static_cast<std::size_t>(found - definitions.begin()) < count);
}

std::vector<const Syntax*> Formula::free_names() const {
  std::vector<const Syntax*> names;
  for (std::size_t i = 0; i < definitions.size(); ++i)
    add_free_names(definitions[i].value, *this, i, names);
  add_free_names(result, *this, definitions.size(), names);
  return names;
}

}  // namespace learnsweep::formula
