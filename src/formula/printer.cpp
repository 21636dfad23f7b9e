#include <algorithm>

#include <fmt/format.h>

#include "formula/precedence.hpp"
#include "formula/syntax.hpp"
#include "text/spelling.hpp"

namespace learnsweep::formula {
namespace {

Precedence precedence_of(const Syntax& node) {
  if (node.kind != Syntax::Kind::operation) return kAtom;
  if (node.operands.size() == 2) return binary_precedence(node.text);
  return node.text == "not" ? kNegation : kSign;
}

struct Printer {
  const std::function<std::string(const std::string&)>& spell;
  const Formula& formula;
  std::size_t defined = 0;
  std::string text;

  /// In brackets, unless it binds at least as tightly as `least`.
  void add(const Syntax& node, int least = kEither) {
    const bool bracketed = precedence_of(node) < least;
    if (bracketed) text += '(';
    switch (node.kind) {
      case Syntax::Kind::number:
        text += fmt::format("{}", node.value);
        break;
      case Syntax::Kind::name:
        add_name(folded(node.text));
        break;
      case Syntax::Kind::operation:
        add_operation(node);
        break;
      case Syntax::Kind::call:
        text += node.text;
        for (const Syntax& operand : node.operands) {
          text += &operand == node.operands.data() ? "(" : ", ";
          add(operand);
        }
        text += ')';
    }
    if (bracketed) text += ')';
  }

  void add_name(const std::string& name) {
    text += !formula.defines(name, defined) && spell ? spell(name) : name;
  }

  void add_operation(const Syntax& node) {
    const Precedence own = precedence_of(node);
    if (node.operands.size() == 1) {
      text += own == kNegation ? "not " : "-";
      add(node.operands[0], own);
      return;
    }
    add(node.operands[0], own == kPower || own == kComparison ? own + 1 : own);
    text += own >= kProduct ? node.text : " " + node.text + " ";
    add(node.operands[1], own == kPower ? kSign : own + 1);
  }
};

}  // namespace

std::string print(const Formula& formula,
                  const std::function<std::string(const std::string&)>& spell) {
  Printer printer{spell, formula};
  for (const Formula::Definition& definition : formula.definitions) {
    printer.text += definition.name + " = ";
    printer.add(definition.value);
    printer.text += "; ";
    ++printer.defined;
  }
  printer.add(formula.result);
  return printer.text;
}

std::string Mistake::shown_in(std::string_view text) const {
  constexpr std::size_t kContext = 60;
  const std::size_t place = std::min(at, text.size());
  // All before a fault is ASCII, so bytes are columns there.
  const std::size_t first = place - std::min(place, kContext);
  std::size_t end = std::min(text.size(), place + kContext);
  while (end < text.size() && (text[end] & 0xC0) == 0x80) ++end;
  std::string line = (first > 0 ? "..." : "") + std::string(text.substr(first, end - first));
  std::ranges::replace_if(
      line, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  return fmt::format("{}\n    {}{}\n    {:>{}}", remedy, line, end < text.size() ? "..." : "", '^',
                     place - first + (first > 0 ? 4 : 1));
}

}  // namespace learnsweep::formula
