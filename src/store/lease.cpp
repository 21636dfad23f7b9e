#include "store/lease.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <functional>
#include <optional>
#include <system_error>

#include <fmt/format.h>

#include "learnsweep/store/results_reader.hpp"
#include "store/bytes.hpp"
#include "store/holder.hpp"
#include "store/text_records.hpp"

namespace learnsweep {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// A claimant writes its name right after creating the file. One that has not, died in between.
constexpr auto kNamelessTerm = 2s;

fs::path lease_of(const fs::path& results) {
  return with_suffix(results, ".lease");
}

fs::path successor_of(const fs::path& lease) {
  return with_suffix(lease, "+");
}

/// Empty if the file is gone.
std::string inode_of(const fs::path& path) {
  struct stat facts {};
  return ::stat(path.c_str(), &facts) == 0 ? std::to_string(facts.st_ino) : "";
}

std::string place_of(const fs::path& results) {
  return fmt::format("{:08x}", checksum(fs::weakly_canonical(fs::absolute(results)).string()));
}

/// The time with which the file system stamps a file beside `lease` now. It may be a server's, and
/// differ from this machine's by minutes. Throws std::system_error if no file can be made there.
std::chrono::nanoseconds present_stamp(const fs::path& lease) {
  const PosixFile probe(with_suffix(lease, "." + unique_token()), O_WRONLY | O_CREAT | O_EXCL);
  remove_quietly(probe.path());
  probe.touch();
  return probe.stamp();
}

struct Claim {
  fs::path path;
  std::string text;
  std::chrono::nanoseconds heartbeat;
  std::string inode;

  bool operator==(const Claim&) const = default;
  [[nodiscard]] bool named() const { return text.ends_with('\n'); }
  [[nodiscard]] auto silence() const { return present_stamp(path) - heartbeat; }

  /// Whether it came here with a copy of its folder. A move keeps the inode, and another mount of
  /// the same folder mostly does. Leases of earlier versions record neither.
  [[nodiscard]] bool seems_copied(const fs::path& results) const {
    auto fields = parse_fields(text);
    return fields.contains("inode") && fields["inode"] != inode &&
           fields["place"] != place_of(results);
  }
};

/// Opening the file first makes NFS fetch its present attributes.
std::optional<Claim> read_claim(const fs::path& path) {
  const auto file = PosixFile::open_unless(ENOENT, path, O_RDONLY | O_NONBLOCK);
  if (!file) return std::nullopt;
  Claim claim{path, file->read(0, std::min<std::uint64_t>(file->size(), 4096)), file->stamp(),
              inode_of(path)};
  return claim.inode.empty() ? std::nullopt : std::optional(claim);
}

/// The claim as it is once it is `ready`, or the time is up.
template <class Condition>
std::optional<Claim> await_claim(const fs::path& path, std::chrono::seconds patience,
                                 const Condition& ready) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  auto claim = read_claim(path);
  while (claim && !ready(*claim) && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(10ms);
    claim = read_claim(path);
  }
  return claim;
}

/// Watches the claim for as long as two heartbeats take. This needs no clock to be right.
bool is_renewed(const Claim& claim) {
  const auto changed = [&](const Claim& later) { return later != claim; };
  return await_claim(claim.path, 2 * kLeaseHeartbeat, changed).value_or(claim) != claim;
}

/// As far as can be told without asking SLURM.
bool seems_live(const Claim& claim) {
  if (!claim.named()) return false;
  const Holder::Fate fate = Holder::parse(claim.text).fate_here();
  if (fate != Holder::Fate::unknown) return fate == Holder::Fate::alive;
  try {
    return claim.silence() < kLeaseTerm;
  } catch (const std::system_error&) {
    return is_renewed(claim);  // a reader may have no right to make a file
  }
}

void refuse_if_live(const Claim& claim, const fs::path& results) {
  if (!claim.named()) return;
  const Holder holder = Holder::parse(claim.text);
  const Holder::Fate fate = holder.fate_here();
  if (fate == Holder::Fate::dead) return;
  if (fate == Holder::Fate::alive && claim.seems_copied(results)) return;
  std::string remedy = "Wait for that run or stop it, or write to another file with -o";
  if (fate == Holder::Fate::unknown) {
    if (holder.job_has_ended()) return;
    auto left = std::chrono::ceil<std::chrono::seconds>(kLeaseTerm - claim.silence());
    // Some network file systems give each host its own inodes, or let it stamp by its own clock.
    if (left <= 0s || claim.seems_copied(results)) {
      if (!is_renewed(claim)) return;
      left = kLeaseTerm;
    }
    remedy += fmt::format(". If it is dead, its lease ends by itself in {} s", left.count());
  }
  throw InputError(
      fmt::format("{} is in use by {}. {}", results.string(), holder.describe(), remedy));
}

std::optional<PosixFile> create_claim(const fs::path& path, const std::string& text) {
  auto file = PosixFile::open_unless(EEXIST, path, O_WRONLY | O_CREAT | O_EXCL);
  try {
    if (file) {
      file->write(0, fmt::format("{}; inode={}\n", text, inode_of(path)));
      file->sync();  // or other nodes would not see the name
    }
  } catch (const std::system_error&) {
    remove_quietly(path);
    throw;
  }
  return file;
}

/// Two runs may find the same claim void. Only the one that holds the claim's successor, which is
/// a lease of the same kind, may replace it.
PosixFile acquire(const fs::path& path, const std::string& text, const fs::path& results) {
  for (int attempt = 0; attempt < 100; ++attempt) {
    if (auto file = create_claim(path, text)) return std::move(*file);
    const auto claim = await_claim(path, kNamelessTerm, std::mem_fn(&Claim::named));
    if (!claim) continue;
    refuse_if_live(*claim, results);
    PosixFile successor = acquire(successor_of(path), text, results);
    std::error_code error;
    if (read_claim(path) == claim) {
      fs::rename(successor_of(path), path, error);
      if (!error) return successor;
    }
    remove_quietly(successor_of(path));
  }
  throw std::runtime_error(fmt::format("cannot take the lease {}", path.string()));
}

/// Removes the successors of runs that were killed while they took over.
void remove_successors(const fs::path& lease) {
  for (fs::path path = successor_of(lease); const auto claim = read_claim(path);
       path = successor_of(path)) {
    if (claim->named() ? !seems_live(*claim) : claim->silence() > kNamelessTerm) {
      remove_quietly(path);
    }
  }
}

}  // namespace

Lease::Lease(const fs::path& results, std::chrono::milliseconds heartbeat)
    : results_(results),
      text_(fmt::format("{}; token={}; place={}", Holder::this_process().format(), unique_token(),
                        place_of(results))),
      file_(acquire(lease_of(results), text_, results)) {
  remove_successors(lease_of(results));
  heart_ = std::thread([this, heartbeat, released = released_.get_future()] {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
    while (released.wait_for(heartbeat) == std::future_status::timeout) file_.touch();
  });
}

Lease::~Lease() {
  released_.set_value();
  heart_.join();
  if (held()) remove_quietly(lease_of(results_));
}

bool Lease::held() const {
  try {
    const auto claim = read_claim(lease_of(results_));
    return claim && claim->text.starts_with(text_);
  } catch (const std::system_error&) {
    return true;  // a passing fault of the file system is no news of another writer
  }
}

void Lease::check() const {
  if (held()) return;
  throw std::runtime_error(fmt::format(
      "this run has lost its lease on {}{}, and stops. What it had committed is safe",
      results_.string(), live_writer(results_) ? " to " + live_writer(results_).value_or("") : ""));
}

bool heartbeat_is_late(const fs::path& results) {
  try {
    const auto claim = read_claim(lease_of(results));
    return claim && claim->silence() > 4 * kLeaseHeartbeat;
  } catch (const std::system_error&) {
    return false;  // a reader who may not write to the folder cannot tell
  }
}

std::optional<std::string> live_writer(const fs::path& path) {
  try {
    const fs::path results = fs::weakly_canonical(path);
    const auto claim = read_claim(lease_of(results));
    if (!claim || !seems_live(*claim) || claim->seems_copied(results)) return std::nullopt;
    return Holder::parse(claim->text).describe();
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

}  // namespace learnsweep
