#include "store/opening.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <functional>
#include <system_error>
#include <tuple>

#include <fmt/format.h>

#include "os/access_rights.hpp"
#include "os/machine.hpp"
#include "os/posix_file.hpp"
#include "store/checkpoint_index.hpp"
#include "store/descriptions.hpp"
#include "store/facts.hpp"
#include "store/filler.hpp"
#include "store/packing.hpp"
#include "store/plan.hpp"
#include "store/stored_point.hpp"
#include "text/phrases.hpp"

namespace learnsweep {
namespace {

namespace fs = std::filesystem;

/// The disk, a quota or the limit on a file's size has no room for the results.
[[noreturn]] void refuse_for_room(const fs::path& path, double bytes, std::string_view cause) {
  throw std::runtime_error(fmt::format(
      "{} needs {} of space, but {}. Nothing was changed. Make room, or write elsewhere",
      path.string(), format_bytes(bytes), cause));
}

bool means_no_room(const std::system_error& error) {
  const int cause = error.code().value();
  return cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
}

void check_size_limit(const fs::path& path, double bytes) {
  if (const double allowed = soft_limit(RLIMIT_FSIZE); allowed < bytes) {
    refuse_for_room(path, bytes,
                    fmt::format("the file-size limit (ulimit -f) is {}", format_bytes(allowed)));
  }
}

void check_free_space(const fs::path& path, double bytes) {
  std::error_code error;
  const fs::space_info space = fs::space(path.parent_path(), error);
  // Some file systems report no size at all, and root may use what is free but not available.
  if (!error && space.capacity > 0 && static_cast<double>(space.free) < bytes) {
    refuse_for_room(path, bytes,
                    fmt::format("its disk has only {} free",
                                format_bytes(static_cast<double>(space.available))));
  }
  if (bytes > 0x1p62) refuse_for_room(path, bytes, "no file can be so large");
}

/// The name under which a results file is built.
fs::path draft_of(const fs::path& results) {
  return with_suffix(results, ".draft");
}

/// Through links, so that all names of a file share one lease, and a new file replaces the target.
fs::path resolved(const fs::path& path) {
  fs::path target = fs::weakly_canonical(fs::absolute(path));
  if (fs::is_symlink(target)) {  // to a file that is yet to be made
    target = fs::weakly_canonical(target.parent_path() / fs::read_symlink(target));
  }
  if (!fs::is_directory(target.parent_path())) {
    throw InputError(fmt::format("cannot write {}: the folder {} does not exist", path.string(),
                                 target.parent_path().string()));
  }
  if (fs::exists(target) && !fs::is_regular_file(target)) {
    throw InputError(fmt::format("cannot write {}: it is no regular file", path.string()));
  }
  return target;
}

/// On a disk that is quite full, the lease is the first thing to fail.
std::unique_ptr<Lease> take_lease(const fs::path& path, const std::function<double()>& bytes) {
  // Past the file-size limit a write must fail, and not kill the process.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    auto lease = std::make_unique<Lease>(path);
    remove_quietly(draft_of(path));  // of a run that was killed
    return lease;
  } catch (const std::system_error& error) {
    if (!means_no_room(error)) throw;
    refuse_for_room(
        path, bytes(),
        fmt::format("there is no room even for its lease ({})", error.code().message()));
  }
}

Header read_writable(const fs::path& path) {
  const hdf5::File file = open_results(path);
  Header header = read_header(file, path);
  // To compute more under a damaged description would make it look true.
  if (const auto points = misdescribed_points(file, header); !points.empty()) {
    throw InputError(fmt::format(
        "{} is damaged: the keys, times, seed or request of {} have changed, first of point {} "
        "({}). {}",
        path.string(), counted(points.size(), "point"), points.front(),
        header.layout.requests[points.front()].point.describe(), kMisdescriptionRemedy));
  }
  if (!header.contiguous) {
    throw InputError(fmt::format(
        "{} was compressed or chunked by another tool, and can only be read. To compute more, "
        "convert it back with h5repack -f NONE -l CONTI",
        path.string()));
  }
  return header;
}

Header within_size_limit(Header header) {
  check_size_limit(header.layout.path, static_cast<double>(header.layout.file_size));
  return header;
}

/// A rename would replace a file that its owner has protected.
void check_writable(const fs::path& path) {
  if (::access(path.c_str(), W_OK) != 0 && errno != ENOENT) fail_to("write to", path);
}

/// Builds the file that `plan` describes, with all the results of `old` (which may be null), and
/// sets the plan's offsets. Its memory does not grow with the file.
void build_draft(const fs::path& draft, Header& plan, const Header* old) {
  const fs::path& results = plan.layout.path;
  const double bytes = planned_bytes(plan);
  check_size_limit(results, bytes);
  check_free_space(results, bytes);
  try {
    write_header(draft, plan, old);
    const PosixFile file(draft, O_RDWR);
    if (old == nullptr) {
      share_like(draft, results);  // which --overwrite replaces, if it exists
    } else if (const auto lost = inherit_access(draft, results)) {
      throw InputError(fmt::format(
          "cannot rebuild {} and keep its {}. Nothing was changed. Ask its owner to run this, or "
          "work on a copy",
          results.string(), *lost));
    }
    file.reserve();
    fill_datasets(file, plan, old);
    file.sync();
  } catch (const hdf5::Error& error) {
    refuse_for_room(results, bytes, fmt::format("HDF5 could not write it ({})", error.what()));
  } catch (const std::system_error& error) {
    if (!means_no_room(error)) throw;
    refuse_for_room(results, bytes, fmt::format("there is no room ({})", error.code().message()));
  }
}

/// Puts a complete new file in place of the results file, in one step.
void rebuild(const Lease& lease, const Catalog& catalog, Header& plan, const Header* old) {
  pack(catalog, plan, old);
  const fs::path draft = draft_of(plan.layout.path);
  try {
    build_draft(draft, plan, old);
    lease.check();
    // Before the new file appears, so that it is never seen with the checkpoints of another.
    if (old == nullptr) remove_all_checkpoints(plan.layout.path);
    rename_durably(draft, plan.layout.path);
  } catch (...) {
    remove_quietly(draft);
    throw;
  }
}

}  // namespace

Header read_to_extend(const fs::path& path) {
  try {
    return read_writable(path);
  } catch (const InputError& error) {
    throw InputError(fmt::format(
        "{}. Write to another file with -o, or replace this one with --overwrite", error.what()));
  }
}

Opening open_for_sweep(const fs::path& path, const Catalog& catalog, const Sweep& sweep,
                       const StoreOptions& options) {
  const fs::path target = resolved(path);
  Opening opening{.lease = take_lease(target, [&] {
                    return predict_file_size(catalog, sweep, options.keep_state);
                  })};
  const bool afresh = options.overwrite || !fs::exists(target);
  if (!afresh) opening.header = within_size_limit(read_to_extend(target));
  const Header* old = afresh ? nullptr : &opening.header;
  Header plan = plan_file(catalog, sweep, options.keep_state, old, &opening.warnings);
  plan.layout.path = target;
  check_writable(target);

  if (afresh || outgrows(plan, *old)) {
    opening.origin = afresh ? ResultsFile::Origin::created : ResultsFile::Origin::extended;
    rebuild(*opening.lease, catalog, plan, old);
    opening.header = std::move(plan);
  }
  return opening;
}

Header rebuild_with_replicas(const Lease& lease, const fs::path& path, const Catalog& catalog,
                             const std::map<std::size_t, std::uint64_t>& replicas) {
  const Header old = read_writable(path);
  Sweep more{.protocol = old.layout.protocol, .text = old.sweep_text};
  for (const auto& [point, count] : replicas) {
    stored_setup(catalog, old.layout, point);  // throws for a model of another program
    more.requests.emplace_back(old.layout.requests[point]).replicas = count;
  }
  Header plan = plan_file(catalog, more, false, &old);
  rebuild(lease, catalog, plan, &old);
  return plan;
}

Opening open_as_it_is(const fs::path& path) {
  open_results(path);  // a file that is missing or foreign gets no lease beside it
  const fs::path target = resolved(path);
  return {.lease = take_lease(target, [&] { return static_cast<double>(fs::file_size(target)); }),
          .header = within_size_limit(read_writable(target))};
}

void upgrade(const fs::path& path, const Catalog& catalog) {
  const Opening old = open_as_it_is(path);
  if (!old.header.facts.empty()) return;
  check_writable(old.header.layout.path);
  std::ignore = stored_formulas(catalog, old.header);
  rebuild_with_replicas(*old.lease, old.header.layout.path, catalog, {});
}

}  // namespace learnsweep
