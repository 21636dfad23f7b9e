#include "runner/conversation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runner/liveness.hpp"

namespace learnsweep::runner {

Conversation::Conversation(Communicator& communicator, Worker& worker, Doorbell& doorbell,
                           Watchdog& watchdog, std::atomic<bool>& advanced)
    : communicator_(communicator),
      worker_(worker),
      doorbell_(doorbell),
      watchdog_(watchdog),
      advanced_(advanced),
      last_news_(now()) {}

void Conversation::lead(Master& master) {
  while (true) {
    const bool news = worker_.step();
    master.step();
    advanced_ = master.ending().advanced;
    if (master.overdue()) {
      watchdog_.expect_end();
    } else {
      watchdog_.reassure();
    }
    if (master.finished()) return;
    listen(&master, news);
  }
}

int Conversation::follow(const Allowance& allowance, Reporter& reporter) {
  while (!exit_code_) {
    listen(nullptr, worker_.step());
    advanced_ = worker_.advanced();
    stop_without_master(allowance, reporter);
  }
  return *exit_code_;
}

// It saves the work, and the watchdog then ends the job.
void Conversation::stop_without_master(const Allowance& allowance, Reporter& reporter) {
  const Liveness liveness(static_cast<std::size_t>(communicator_.size()));
  const double silence = communicator_.silence_of(0);
  if (silence < liveness.brief) return;
  const double left = allowance.end() - now() - kTeardownSeconds;
  const bool out_of_time = std::isfinite(left) && left <= stop_margin(allowance.seconds, 0);
  const bool hopeless = silence > liveness.final;
  if (hopeless) watchdog_.expect_end();
  if (!worker_.stopping() && (out_of_time || hopeless)) {
    worker_.halt(out_of_time ? StopCause::time_limit : StopCause::silence);
  }
  if (communicator_.rank() == 1 && (silence > liveness.lasting || worker_.stopping())) {
    reporter.warn(communicator_.name_of(0) + " is silent");
  }
}

void Conversation::listen(Master* master, bool news) {
  constexpr int kMessagesInOneGo = 256;
  constexpr double kShortestSleep = 5e-4;
  int received = 0;
  for (; received < kMessagesInOneGo; ++received) {
    auto envelope = communicator_.receive(master == nullptr || master->can_listen());
    if (!envelope) break;
    Message& message = envelope->message;
    news |= !std::holds_alternative<Pulse>(message) && !std::holds_alternative<Beat>(message);
    if (master == nullptr) watchdog_.reassure();
    if (auto* order = std::get_if<Order>(&message)) {
      worker_.accept(std::move(*order));
    } else if (std::holds_alternative<Stop>(message)) {
      worker_.accept(Stop{});
    } else if (const auto* verdict = std::get_if<Verdict>(&message)) {
      exit_code_ = verdict->exit_code;
    } else if (master != nullptr) {
      master->accept(std::move(*envelope));
    }
  }
  if (news || communicator_.transferring()) last_news_ = now();
  if (received > 0) return;
  const double longest_sleep = master != nullptr && communicator_.size() > 1 ? 4e-3 : 1e-2;
  doorbell_.wait(std::clamp((now() - last_news_) / 4, kShortestSleep, longest_sleep));
}

}  // namespace learnsweep::runner
