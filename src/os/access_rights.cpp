#include "os/access_rights.hpp"

#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include <fmt/format.h>

#include "text/split.hpp"

namespace learnsweep {
namespace {

constexpr auto kSameOwner = static_cast<uid_t>(-1);

std::string with_cause(std::string_view what) {
  return fmt::format("{} ({})", what, std::generic_category().message(errno));
}

std::optional<std::string> extended_attribute(const std::filesystem::path& path,
                                              const std::string& name) {
  std::string value(XATTR_SIZE_MAX, '\0');
  const ssize_t size = ::getxattr(path.c_str(), name.c_str(), value.data(), value.size());
  if (size < 0) return std::nullopt;
  value.resize(static_cast<std::size_t>(size));
  return value;
}

std::optional<std::string> copy_extended_attributes(const std::filesystem::path& path,
                                                    const std::filesystem::path& model) {
  std::string names(XATTR_LIST_MAX, '\0');
  const ssize_t listed = ::listxattr(model.c_str(), names.data(), names.size());
  names.resize(static_cast<std::size_t>(std::max<ssize_t>(listed, 0)));
  for (const std::string& name : split(names, std::string(1, '\0'))) {
    // The rest belong to the file system, such as Lustre's record of where the stripes lie.
    if (!name.starts_with("user.") && !name.starts_with("system.")) continue;
    const auto value = extended_attribute(model, name);
    // NFSv4 gives every file an access list, and some servers refuse even to have it written back.
    if (value && value == extended_attribute(path, name)) continue;
    if (!value || ::setxattr(path.c_str(), name.c_str(), value->data(), value->size(), 0) != 0) {
      return with_cause("extended attribute " + name);
    }
  }
  return {};
}

}  // namespace

std::optional<std::string> inherit_access(const std::filesystem::path& path,
                                          const std::filesystem::path& model) {
  struct stat wanted {};
  struct stat present {};
  if (::stat(model.c_str(), &wanted) != 0 || ::stat(path.c_str(), &present) != 0) return {};
  ::chmod(path.c_str(), wanted.st_mode & ALLPERMS);  // some file systems have no modes
  if (auto lost = copy_extended_attributes(path, model)) return lost;
  // Only root can give a file away.
  if (::chown(path.c_str(), wanted.st_uid, wanted.st_gid) == 0) return {};
  if (present.st_gid != wanted.st_gid && ::chown(path.c_str(), kSameOwner, wanted.st_gid) != 0) {
    return with_cause(fmt::format("group {}", wanted.st_gid));
  }
  return {};
}

void share_like(const std::filesystem::path& path, const std::filesystem::path& model) {
  struct stat wanted {};
  if (::stat(model.c_str(), &wanted) != 0) return;
  if (::chown(path.c_str(), kSameOwner, wanted.st_gid) != 0) return;
  mode_t mode = (wanted.st_mode & DEFFILEMODE) | S_IRUSR | S_IWUSR;
  // Whoever may read a folder must be able to enter it.
  if (std::filesystem::is_directory(path)) mode |= (mode & (S_IRUSR | S_IRGRP | S_IROTH)) >> 2U;
  ::chmod(path.c_str(), mode);
}

}  // namespace learnsweep
