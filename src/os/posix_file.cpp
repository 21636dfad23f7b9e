#include "os/posix_file.hpp"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <system_error>
#include <utility>

#include <fmt/format.h>

namespace learnsweep {
namespace {

constexpr std::size_t kWriteBuffer = std::size_t{1} << 22;

}  // namespace

void fail_to(std::string_view action, const std::filesystem::path& path) {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(),
                          fmt::format("cannot {} {}", action, path.string()));
}

PosixFile::PosixFile(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_to((flags & O_CREAT) != 0 ? "create" : "open", path_);
}

PosixFile::PosixFile(PosixFile&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

PosixFile::~PosixFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::optional<PosixFile> PosixFile::open_unless(int tolerated, const std::filesystem::path& path,
                                                int flags) {
  try {
    return PosixFile(path, flags);
  } catch (const std::system_error& error) {
    if (error.code().value() != tolerated) throw;
    return std::nullopt;
  }
}

PosixFile PosixFile::duplicate(int descriptor, std::filesystem::path path) {
  PosixFile file;
  file.path_ = std::move(path);
  file.descriptor_ = ::fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (file.descriptor_ < 0) fail_to("open", file.path_);
  return file;
}

std::chrono::nanoseconds PosixFile::stamp() const {
  struct stat facts {};
  if (::fstat(descriptor_, &facts) != 0) fail_to("examine", path_);
  return std::chrono::seconds(facts.st_mtim.tv_sec) +
         std::chrono::nanoseconds(facts.st_mtim.tv_nsec);
}

std::uint64_t PosixFile::size() const {
  struct stat facts {};
  if (::fstat(descriptor_, &facts) != 0) fail_to("examine", path_);
  return static_cast<std::uint64_t>(facts.st_size);
}

bool PosixFile::is_at(const std::filesystem::path& path) const {
  struct stat own {};
  struct stat named {};
  if (::fstat(descriptor_, &own) == 0 && ::stat(path.c_str(), &named) == 0) {
    return own.st_dev == named.st_dev && own.st_ino == named.st_ino;
  }
  // ESTALE is NFS's word for a file that another node has removed.
  if (errno != ENOENT && errno != ENOTDIR && errno != ESTALE) fail_to("examine", path_);
  return false;
}

std::optional<std::filesystem::path> PosixFile::present_path() const {
  std::error_code error;
  auto path = std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", descriptor_), error);
  // NFS keeps a removed file under such a name for as long as it is open.
  if (error || path.filename().string().starts_with(".nfs") || !is_at(path)) return std::nullopt;
  return path;
}

void PosixFile::read(std::uint64_t offset, std::span<char> into) const {
  while (!into.empty()) {
    const ssize_t got = ::pread(descriptor_, into.data(), into.size(), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got == 0) errno = ENODATA;
    if (got <= 0) fail_to("read", path_);
    into = into.subspan(static_cast<std::size_t>(got));
    offset += static_cast<std::uint64_t>(got);
  }
}

std::string PosixFile::read(std::uint64_t offset, std::size_t bytes) const {
  std::string result(bytes, '\0');
  read(offset, result);
  return result;
}

void PosixFile::write(std::uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t put =
        ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (put < 0 && errno == EINTR) continue;
    if (put < 0) fail_to("write to", path_);
    bytes.remove_prefix(static_cast<std::size_t>(put));
    offset += static_cast<std::uint64_t>(put);
  }
}

void PosixFile::sync() const {
  while (::fdatasync(descriptor_) != 0) {
    if (errno != EINTR) fail_to("sync", path_);
  }
}

void PosixFile::reserve() const {
  int cause = EINTR;
  while (cause == EINTR) cause = ::posix_fallocate(descriptor_, 0, static_cast<off_t>(size()));
  if (cause == 0 || cause == EOPNOTSUPP || cause == EINVAL) return;
  errno = cause;
  fail_to("reserve space for", path_);
}

void PosixFile::touch() const noexcept {
  ::futimens(descriptor_, nullptr);
}

void BufferedWriter::seek(std::uint64_t offset) {
  if (offset == position()) return;
  flush();
  start_ = offset;
}

void BufferedWriter::put(std::string_view bytes) {
  if (buffer_.size() + bytes.size() > kWriteBuffer) flush();
  if (bytes.size() > kWriteBuffer) {
    file_->write(start_, bytes);
    start_ += bytes.size();
  } else {
    buffer_.append(bytes);
  }
}

void BufferedWriter::put_at(std::uint64_t offset, std::string_view bytes) {
  seek(offset);
  put(bytes);
}

void BufferedWriter::fill_to(std::uint64_t offset, double word) {
  while (position() + sizeof word <= offset) {
    if (buffer_.size() + sizeof word > kWriteBuffer) flush();
    const std::size_t used = buffer_.size();
    const std::size_t words =
        std::min<std::uint64_t>(offset - position(), kWriteBuffer - used) / sizeof word;
    buffer_.resize(used + words * sizeof word);
    char* const to = buffer_.data() + used;
    for (std::size_t i = 0; i < words; ++i) std::memcpy(to + i * sizeof word, &word, sizeof word);
  }
}

void BufferedWriter::flush() {
  file_->write(start_, buffer_);
  start_ += buffer_.size();
  buffer_.clear();
}

std::string_view BufferedReader::piece(std::uint64_t offset, std::uint64_t bytes) {
  if (offset < start_ || offset >= start_ + buffer_.size()) {
    // Past the end, the read of one byte reports the fault.
    buffer_.resize(offset < file_size_ ? std::min<std::uint64_t>(window_, file_size_ - offset) : 1);
    start_ = offset;
    file_->read(offset, buffer_);
  }
  return std::string_view(buffer_).substr(offset - start_, bytes);
}

void BufferedReader::read(std::uint64_t offset, std::span<char> into) {
  if (into.size() >= window_) return file_->read(offset, into);
  for (std::size_t done = 0; done < into.size();) {
    const std::string_view part = piece(offset + done, into.size() - done);
    done += part.copy(into.data() + done, part.size());
  }
}

void BufferedReader::copy(std::uint64_t offset, std::uint64_t bytes, BufferedWriter& to) {
  for (std::uint64_t done = 0; done < bytes;) {
    const std::string_view part = piece(offset + done, bytes - done);
    to.put(part);
    done += part.size();
  }
}

std::string read_start(const std::filesystem::path& path, std::size_t bytes) {
  std::string text(bytes, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(text.data(), static_cast<std::streamsize>(bytes));
  if (!file.is_open() || file.bad()) fail_to("read", path);
  text.resize(static_cast<std::size_t>(file.gcount()));
  return text;
}

std::uint32_t file_system_of(const std::filesystem::path& path) {
  struct statfs facts {};
  return statfs(path.c_str(), &facts) == 0 ? static_cast<std::uint32_t>(facts.f_type) : 0;
}

void rename_durably(const std::filesystem::path& from, const std::filesystem::path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) {
    const int cause = errno;
    throw std::system_error(cause, std::generic_category(),
                            fmt::format("cannot rename {} to {}", from.string(), to.string()));
  }
  sync_folder(to.parent_path());
}

void sync_folder(const std::filesystem::path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  ::fsync(descriptor);
  ::close(descriptor);
}

void remove_quietly(const std::filesystem::path& path) {
  std::error_code ignored;
  std::filesystem::remove(path, ignored);
}

std::filesystem::path with_suffix(std::filesystem::path path, std::string_view suffix) {
  path += suffix;
  return path;
}

std::string unique_token() {
  std::uint64_t bits = 0;
  if (::getentropy(&bits, sizeof bits) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot draw a random name");
  }
  return fmt::format("{:016x}", bits);
}

}  // namespace learnsweep
