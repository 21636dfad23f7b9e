#include "learnsweep/store/checkpoints.hpp"

#include <fcntl.h>

#include <cerrno>
#include <map>
#include <set>
#include <system_error>

#include <fmt/format.h>

#include "os/access_rights.hpp"
#include "store/checkpoint_format.hpp"
#include "store/checkpoint_index.hpp"
#include "store/identity.hpp"
#include "store/later_quantities.hpp"
#include "text/phrases.hpp"

namespace learnsweep {
namespace {

namespace fs = std::filesystem;

bool worth_saving(const Trajectory& trajectory) {
  return trajectory.status == Status::done || trajectory.status == Status::diverged ||
         (trajectory.status == Status::pending && !trajectory.state.empty());
}

double bytes_to_save(std::span<const Assignment> assignments) {
  std::size_t numbers = 0;
  for (const Assignment& assignment : assignments) {
    numbers += assignment.trajectory->state.size();
    for (const auto& column : assignment.trajectory->values) numbers += column.size();
  }
  return static_cast<double>(numbers * sizeof(double));
}

void add_later_columns(SavedTrajectory& saved, const Setup& setup) {
  Columns& columns = saved.trajectory.values;
  for (std::size_t i = 0; i <= columns.size() && columns.size() < setup.observables.size(); ++i) {
    if (!came_later(setup, setup.observables[i])) continue;
    const std::size_t times = std::min<std::size_t>(saved.times, setup.steps.size());
    columns.insert(columns.begin() + static_cast<std::ptrdiff_t>(i),
                   blank_columns({&setup.observables[i], 1}, times).front());
  }
}

/// The trajectories that a load is for.
class Wanted {
 public:
  Wanted(const Layout& layout, std::span<const Assignment> assignments)
      : protocol_(layout.protocol), identities_(identities_of(layout, assignments)) {
    for (const Assignment& assignment : assignments) {
      const Trajectory& trajectory = *assignment.trajectory;
      if (trajectory.status != Status::pending) continue;
      const std::string& identity = identities_.at(trajectory.point);
      assignments_.emplace(std::pair(hash_of(identity), trajectory.replica), assignment);
    }
  }

  /// Takes the entry up, if it is for one of them and brings it further.
  void offer(const PosixFile& file, const CheckpointEntry& entry) const {
    const auto found = assignments_.find({entry.point_hash, entry.replica});
    if (found == assignments_.end()) return;
    Trajectory& trajectory = *found->second.trajectory;
    const Setup& setup = *found->second.setup;
    const bool complete = trajectory.recorded == setup.steps.size();
    if (trajectory.status != Status::pending ||
        (!trajectory.state.empty() && (complete || entry.stage <= stage_of(trajectory)))) {
      return;
    }
    SavedTrajectory saved = read_payload(file, entry);
    if (saved.identity != identities_.at(trajectory.point)) return;
    add_later_columns(saved, setup);
    drop_later_times(saved, setup, protocol_);
    if (saved.trajectory.replica == trajectory.replica && adapt(saved, setup)) {
      saved.trajectory.point = trajectory.point;
      trajectory = std::move(saved.trajectory);
    }
  }

 private:
  const Protocol& protocol_;
  std::map<std::size_t, std::string> identities_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, Assignment> assignments_;
};

/// Returns what is wrong with the file, if anything. Its sound entries count all the same.
std::string load_file(const fs::path& path, const Wanted& wanted) {
  std::string fault;
  try {
    // Rank 0 may just have removed it, in favour of a newer one.
    const auto file = PosixFile::open_unless(ENOENT, path, O_RDONLY);
    if (!file) return "";
    for (const CheckpointEntry& entry : read_entries(*file)) {
      try {
        wanted.offer(*file, entry);
      } catch (const std::runtime_error& error) {
        fault = error.what();
      }
    }
  } catch (const std::runtime_error& error) {
    fault = error.what();
  }
  return fault;
}

}  // namespace

void CheckpointSaver::save(std::span<const Assignment> assignments) {
  std::vector<Assignment> chosen;
  for (const Assignment& assignment : assignments) {
    if (worth_saving(*assignment.trajectory)) chosen.push_back(assignment);
  }
  if (chosen.empty()) return;

  // A name is never used twice, so rank 0 can judge a file once and remove it without a race.
  const fs::path folder = checkpoint_folder(layout_->path);
  const fs::path unfinished = with_suffix(folder / unique_token(), kUnfinishedExtension);
  const fs::path path = fs::path(unfinished).replace_extension(kCheckpointExtension);
  try {
    if (fs::create_directory(folder)) {
      share_like(folder, layout_->path);
      sync_folder(folder.parent_path());
    }
    const PosixFile file(unfinished, O_WRONLY | O_CREAT | O_EXCL);
    share_like(unfinished, layout_->path);
    write_checkpoint(file, *layout_, chosen);
    file.sync();
    rename_durably(unfinished, path);
  } catch (const std::system_error& error) {
    remove_quietly(unfinished);
    throw std::runtime_error(fmt::format("cannot save a checkpoint of {} in {}: {}",
                                         format_bytes(bytes_to_save(chosen)), folder.string(),
                                         error.code().message()));
  }
  if (!previous_.empty()) remove_quietly(previous_);
  previous_ = path;
}

std::vector<std::string> load_checkpoints(const Layout& layout, std::span<const std::string> names,
                                          std::span<const Assignment> assignments) {
  if (names.empty()) return {};
  const Wanted wanted(layout, assignments);
  std::vector<std::string> warnings;
  for (const std::string& name : std::set<std::string>(names.begin(), names.end())) {
    const fs::path path = checkpoint_folder(layout.path) / name;
    const std::string fault = load_file(path, wanted);
    if (!fault.empty()) warnings.push_back(damaged_checkpoint_warning(path, fault));
  }
  return warnings;
}

}  // namespace learnsweep
