#include "runner/messages.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <tuple>
#include <type_traits>

namespace learnsweep::runner {
namespace {

/// The members of each type that cannot travel as plain bytes. One list serves both directions.
template <class T>
auto members(T& x) {
  using Type = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Type, Tile>) {
    return std::tie(x.points, x.replicas);
  } else if constexpr (std::is_same_v<Type, Block>) {
    return std::tie(x.tiles, x.seconds, x.working_bytes, x.result_bytes, x.checkpoint_bytes);
  } else if constexpr (std::is_same_v<Type, Order>) {
    return std::tie(x.id, x.block, x.checkpoints);
  } else if constexpr (std::is_same_v<Type, Trajectory>) {
    return std::tie(x.point, x.replica, x.status, x.message, x.step, x.recorded, x.state, x.values);
  } else if constexpr (std::is_same_v<Type, Theory>) {
    return std::tie(x.point, x.columns, x.note);
  } else if constexpr (std::is_same_v<Type, Delivery>) {
    return std::tie(x.order, x.trajectories, x.theories, x.warnings, x.checkpoint, x.written,
                    x.last, x.declined);
  } else {
    static_assert(std::is_same_v<Type, Halt>);
    return std::tie(x.cause, x.error);
  }
}

template <class T>
concept Plain = std::is_trivially_copyable_v<T>;

template <class T>
concept Sequence = requires(T& x) {
  x.resize(0);
};

template <class T>
void put(std::string& out, const T& x) {
  if constexpr (std::is_empty_v<T>) {
    return;
  } else if constexpr (Plain<T>) {
    out.append(reinterpret_cast<const char*>(&x), sizeof x);
  } else if constexpr (Sequence<T>) {
    put(out, x.size());
    if constexpr (Plain<typename T::value_type>) {
      out.append(reinterpret_cast<const char*>(x.data()), x.size() * sizeof x[0]);
    } else {
      for (const auto& item : x) put(out, item);
    }
  } else {
    std::apply([&out](const auto&... member) { (put(out, member), ...); }, members(x));
  }
}

void require(bool sound) {
  if (!sound) throw std::runtime_error("a garbled message: do all ranks run the same build?");
}

void take_bytes(std::string_view& in, void* to, std::size_t size) {
  require(size <= in.size());
  if (size > 0) std::memcpy(to, in.data(), size);
  in.remove_prefix(size);
}

template <class T>
void take(std::string_view& in, T& x) {
  if constexpr (std::is_empty_v<T>) {
    return;
  } else if constexpr (Plain<T>) {
    take_bytes(in, &x, sizeof x);
  } else if constexpr (Sequence<T>) {
    std::size_t size = 0;
    take(in, size);
    require(size <= in.size());
    x.resize(size);
    if constexpr (Plain<typename T::value_type>) {
      take_bytes(in, x.data(), size * sizeof x[0]);
    } else {
      for (auto& item : x) take(in, item);
    }
  } else {
    std::apply([&in](auto&... member) { (take(in, member), ...); }, members(x));
  }
}

template <std::size_t Index = 0>
void take_alternative(std::string_view& in, std::size_t index, Message& message) {
  if (index == Index) {
    take(in, message.emplace<Index>());
  } else if constexpr (Index + 1 < std::variant_size_v<Message>) {
    take_alternative<Index + 1>(in, index, message);
  }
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
  std::string out;
  if (const auto* delivery = std::get_if<Delivery>(&message)) out.reserve(delivery->bytes());
  put(out, message.index());
  std::visit([&out](const auto& alternative) { put(out, alternative); }, message);
  return out;
}

Message decode(std::string_view bytes) {
  std::size_t index = 0;
  take(bytes, index);
  require(index < std::variant_size_v<Message>);
  Message message;
  take_alternative(bytes, index, message);
  require(bytes.empty());
  return message;
}

}  // namespace learnsweep::runner
