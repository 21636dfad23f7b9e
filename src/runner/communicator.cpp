#include "runner/communicator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <list>
#include <map>
#include <thread>
#include <utility>
#include <vector>

#include "os/machine.hpp"
#include "runner/timing.hpp"

namespace learnsweep::runner {
namespace {

/// MPI counts in `int`, so a long message goes in pieces.
constexpr std::size_t kPieceBytes = std::size_t{16} << 20;
constexpr int kLastPiece = 0;
constexpr int kMorePieces = 1;
constexpr std::size_t kMostArrivalsAtOnce = 4;
/// A message that takes longer may never be complete, and no longer keeps others waiting.
constexpr double kStalledSeconds = 1;
/// A longer gap between two looks at the network is not time spent listening.
constexpr double kLongestGapSeconds = 0.25;
constexpr std::size_t kHostLength = 64;

void sleep_until_finished(World& world, World::Request& request) {
  const double start = now();
  while (!world.finished(request)) {
    const double pause = std::clamp((now() - start) / 8, 1e-4, 1e-2);
    std::this_thread::sleep_for(std::chrono::duration<double>(pause));
  }
}

}  // namespace

struct Communicator::Traffic {
  struct Departure {
    std::shared_ptr<const std::string> bytes;
    std::size_t backlog = 0;  ///< its part of `unsent_bytes`
    std::vector<World::Request> requests;
  };
  struct Arrival {
    int sender = 0;
    bool last_piece = true;
    std::string bytes;
    World::Request request = 0;
    double begun = now();
  };

  void depart(int rank, const std::shared_ptr<const std::string>& bytes, std::size_t backlog);
  void forget_departed();
  [[nodiscard]] bool has_room() const;
  void begin_arrival();
  void finish_arrivals();

  World* world = nullptr;
  std::deque<Envelope> inbox;
  // Lists, since MPI holds pointers into their items.
  std::list<Departure> departures;
  std::list<Arrival> arrivals;
  std::map<int, std::string> earlier_pieces;
  std::size_t unsent_bytes = 0;

  double listened = 0;  ///< a clock that runs only while no message is waiting
  double last_empty_look = 0;
  std::vector<double> heard_at;  ///< by rank, on that clock
};

void Communicator::Traffic::depart(int rank, const std::shared_ptr<const std::string>& bytes,
                                   std::size_t backlog) {
  Departure& departure = departures.emplace_back(Departure{bytes, backlog, {}});
  const std::size_t size = bytes->size();
  for (std::size_t offset = 0; offset < size; offset += kPieceBytes) {
    const int tag = offset + kPieceBytes < size ? kMorePieces : kLastPiece;
    const std::string_view piece = std::string_view(*bytes).substr(offset, kPieceBytes);
    departure.requests.push_back(world->send(piece, rank, tag));
  }
  unsent_bytes += backlog;
}

void Communicator::Traffic::forget_departed() {
  const auto finished = [this](World::Request& request) { return world->finished(request); };
  while (!departures.empty() && std::ranges::all_of(departures.front().requests, finished)) {
    unsent_bytes -= departures.front().backlog;
    departures.pop_front();
  }
  // One that a silent rank never takes must not hide the others.
  if (!departures.empty()) departures.splice(departures.end(), departures, departures.begin());
}

bool Communicator::Traffic::has_room() const {
  const auto is_moving = [](const Arrival& one) { return now() - one.begun < kStalledSeconds; };
  return static_cast<std::size_t>(std::ranges::count_if(arrivals, is_moving)) < kMostArrivalsAtOnce;
}

void Communicator::Traffic::begin_arrival() {
  auto offer = world->probe();
  // Open MPI looks for a match before it reads the network, so only a second look sees the news.
  if (!offer) offer = world->probe();
  if (!offer) {
    const double time = now();
    listened += std::min(time - std::exchange(last_empty_look, time), kLongestGapSeconds);
    return;
  }
  heard_at[static_cast<std::size_t>(offer->sender)] = listened;
  Arrival& arrival = arrivals.emplace_back(
      Arrival{offer->sender, offer->tag == kLastPiece, std::string(offer->bytes, 0)});
  arrival.request = world->receive(*offer, arrival.bytes);
}

void Communicator::Traffic::finish_arrivals() {
  std::vector<int> held_up;
  for (auto arrival = arrivals.begin(); arrival != arrivals.end();) {
    if (std::ranges::count(held_up, arrival->sender) > 0 || !world->finished(arrival->request)) {
      held_up.push_back(arrival++->sender);
      continue;
    }
    if (auto earlier = earlier_pieces.extract(arrival->sender)) {
      arrival->bytes = std::move(earlier.mapped().append(arrival->bytes));
    }
    if (arrival->last_piece) {
      inbox.push_back({arrival->sender, decode(arrival->bytes)});
    } else {
      earlier_pieces[arrival->sender] = std::move(arrival->bytes);
    }
    arrival = arrivals.erase(arrival);
  }
}

Communicator::Communicator(World* world) : world_(world), traffic_(std::make_unique<Traffic>()) {
  hosts_.resize(kHostLength);
  host_name().copy(hosts_.data(), kHostLength - 1);
  if (world_ == nullptr) return;
  place_ = world_->start();
  hosts_ = world_->gather(hosts_);
  traffic_->world = world_;
  traffic_->heard_at.resize(static_cast<std::size_t>(size()));
}

std::string Communicator::name_of(int rank) const {
  return fmt::format("rank {} on {}", rank, &hosts_[static_cast<std::size_t>(rank) * kHostLength]);
}

double Communicator::silence_of(int rank) const {
  if (rank == place_.rank) return 0;
  return traffic_->listened - traffic_->heard_at[static_cast<std::size_t>(rank)];
}

Communicator::~Communicator() {
  if (world_ == nullptr) return;
  for (Traffic::Departure& departure : traffic_->departures) {
    for (World::Request& request : departure.requests) sleep_until_finished(*world_, request);
  }
  world_->finish();
}

void Communicator::send(int rank, Message message) {
  if (rank == place_.rank) {
    traffic_->inbox.push_back({rank, std::move(message)});
  } else {
    const auto bytes = std::make_shared<const std::string>(encode(message));
    traffic_->depart(rank, bytes, bytes->size());
  }
}

void Communicator::send_to_others(const Message& message) {
  const auto bytes = std::make_shared<const std::string>(encode(message));
  for (int rank = 0; rank < place_.size; ++rank) {
    if (rank != place_.rank) traffic_->depart(rank, bytes, 0);
  }
}

std::optional<Envelope> Communicator::receive(bool from_others) {
  Traffic& traffic = *traffic_;
  if (traffic.inbox.empty() && place_.size > 1) {
    traffic.forget_departed();
    if (from_others && traffic.has_room()) traffic.begin_arrival();
    traffic.finish_arrivals();
  }
  if (traffic.inbox.empty()) return std::nullopt;
  Envelope envelope = std::move(traffic.inbox.front());
  traffic.inbox.pop_front();
  return envelope;
}

std::size_t Communicator::unsent_bytes() const {
  return traffic_->unsent_bytes;
}

bool Communicator::transferring() const {
  return !traffic_->departures.empty() || !traffic_->arrivals.empty();
}

double Communicator::minimum(double value) const {
  if (place_.size == 1) return value;
  double least = value;
  World::Request request = world_->minimum(value, least);
  sleep_until_finished(*world_, request);
  return least;
}

void Communicator::abort(int exit_code) const {
  if (world_ != nullptr) world_->abort(exit_code);
  std::_Exit(exit_code);
}

}  // namespace learnsweep::runner
