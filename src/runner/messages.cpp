#include "runner/messages.hpp"

#include <algorithm>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace learnsweep::runner {
namespace {

void require(bool sound) {
  if (!sound) throw std::runtime_error("a garbled message: do all ranks run the same build?");
}

struct Encoder {
  std::string out;

  void bytes(const void* from, std::size_t size) {
    out.append(static_cast<const char*>(from), size);
  }
  void length(const auto& sequence) {
    const std::size_t size = sequence.size();
    bytes(&size, sizeof size);
  }
};

struct Decoder {
  std::string_view in;

  void bytes(void* to, std::size_t size) {
    require(size <= in.size());
    in.remove_prefix(in.copy(static_cast<char*>(to), size));
  }
  void length(auto& sequence) {
    std::size_t size = 0;
    bytes(&size, sizeof size);
    require(size <= in.size());
    sequence.resize(size);
  }
};

template <class T>
concept Sequence = requires(T& x) {
  x.resize(0);
};

/// Passes all of `x` through an Encoder or a Decoder, so that one walk serves both directions.
template <class Coder, class T>
void transfer(Coder& coder, T& x) {
  using Type = std::remove_const_t<T>;
  [[maybe_unused]] const auto members = [&](auto&... member) { (transfer(coder, member), ...); };
  if constexpr (std::is_trivially_copyable_v<Type>) {
    coder.bytes(&x, std::is_empty_v<Type> ? 0 : sizeof x);
  } else if constexpr (Sequence<Type>) {
    coder.length(x);
    if constexpr (std::is_trivially_copyable_v<typename Type::value_type>) {
      coder.bytes(x.data(), x.size() * sizeof x[0]);
    } else {
      for (auto& item : x) transfer(coder, item);
    }
  } else if constexpr (std::is_same_v<Type, Tile>) {
    members(x.points, x.replicas);
  } else if constexpr (std::is_same_v<Type, Block>) {
    members(x.tiles, x.seconds, x.working_bytes, x.result_bytes, x.pool_bytes, x.checkpoint_bytes);
  } else if constexpr (std::is_same_v<Type, Round>) {
    members(x.layout, x.data_places, x.memory, x.ranks_write);
  } else if constexpr (std::is_same_v<Type, Order>) {
    members(x.id, x.block, x.checkpoints);
  } else if constexpr (std::is_same_v<Type, Trajectory>) {
    members(x.point, x.replica, x.status, x.message, x.step, x.recorded, x.state, x.values);
  } else if constexpr (std::is_same_v<Type, Theory>) {
    members(x.point, x.columns, x.note);
  } else if constexpr (std::is_same_v<Type, Delivery>) {
    members(x.order, x.trajectories, x.theories, x.warnings, x.checkpoint, x.written, x.last,
            x.declined);
  } else {
    static_assert(std::is_same_v<Type, Halt>);
    members(x.cause, x.error);
  }
}

template <std::size_t Index = 0>
Message blank_message(std::size_t index) {
  if constexpr (Index + 1 < std::variant_size_v<Message>) {
    if (index != Index) return blank_message<Index + 1>(index);
  }
  return Message(std::in_place_index<Index>);
}

std::size_t bytes_of(const Columns& columns) {
  std::size_t bytes = 0;
  for (const auto& column : columns)
    bytes += sizeof(std::vector<double>) + column.size() * sizeof(double);
  return bytes;
}

}  // namespace

std::size_t Delivery::bytes() const {
  std::size_t bytes = sizeof(Delivery);
  for (const Trajectory& trajectory : trajectories) {
    bytes +=
        sizeof(Trajectory) + trajectory.state.size() * sizeof(double) + bytes_of(trajectory.values);
  }
  for (const Theory& theory : theories) bytes += sizeof(Theory) + bytes_of(theory.columns);
  return bytes;
}

bool Delivery::advances() const {
  return !checkpoint.empty() || std::ranges::any_of(trajectories, [](const Trajectory& trajectory) {
    return trajectory.status != Status::failed;
  });
}

std::string encode(const Message& message) {
  Encoder encoder;
  if (const auto* delivery = std::get_if<Delivery>(&message))
    encoder.out.reserve(delivery->bytes());
  const std::size_t index = message.index();
  transfer(encoder, index);
  std::visit([&encoder](const auto& alternative) { transfer(encoder, alternative); }, message);
  return std::move(encoder.out);
}

Message decode(std::string_view bytes) {
  Decoder decoder{bytes};
  std::size_t index = 0;
  transfer(decoder, index);
  require(index < std::variant_size_v<Message>);
  Message message = blank_message(index);
  std::visit([&decoder](auto& alternative) { transfer(decoder, alternative); }, message);
  require(decoder.in.empty());
  return message;
}

}  // namespace learnsweep::runner
