#pragma once

#include <cstdint>

namespace learnsweep {

/// The step of every learner with a rate, on either engine. A fast path is this function compiled
/// for a space that keeps its numbers in registers.
///
/// - The *space* holds the weights and the example. It finds the fields, and makes a move.
/// - The *student* answers the fields with forces, and with the move that they ask for.
/// - The *chain* of links may change that move or hold it back, and may correct its result.
template <class Space, class Student, class Chain>
[[gnu::always_inline]] inline void take_step(Space& space, Student& student, Chain& chain,
                                             std::int64_t step) {
  auto move = student.respond(space.fields(), step);
  if (!chain.prepare(space, move)) return;
  space.move(move);
  student.move(move);
  chain.finish(space, move);
}

/// The chain of a plain update, known when compiling.
struct NoLinks {
  static bool prepare(const auto& /*space*/, const auto& /*move*/) { return true; }
  static void finish(const auto& /*space*/, const auto& /*move*/) {}
};
inline constexpr NoLinks kNoLinks;

}  // namespace learnsweep
