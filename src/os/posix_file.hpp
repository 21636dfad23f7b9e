#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace learnsweep {

/// Throws std::system_error for the present errno: "cannot ACTION PATH".
[[noreturn]] void fail_to(std::string_view action, const std::filesystem::path& path);

/// An open file, read and written at offsets. Failures throw std::system_error, with the path.
class PosixFile {
 public:
  /// `flags` are those of open(2).
  PosixFile(std::filesystem::path path, int flags);
  PosixFile(PosixFile&& other) noexcept;
  PosixFile& operator=(PosixFile&&) = delete;
  ~PosixFile();

  /// Empty if it fails with the errno `tolerated`.
  static std::optional<PosixFile> open_unless(int tolerated, const std::filesystem::path& path,
                                              int flags);

  /// Another descriptor of a file that is open already, whatever its path names by now.
  static PosixFile duplicate(int descriptor, std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const;
  /// When it was last modified, by the clock that stamps its file system's files.
  [[nodiscard]] std::chrono::nanoseconds stamp() const;
  /// Whether `path` names this very file.
  [[nodiscard]] bool is_at(const std::filesystem::path& path) const;
  /// Its name after any renaming; nothing if it has been removed.
  [[nodiscard]] std::optional<std::filesystem::path> present_path() const;

  void read(std::uint64_t offset, std::span<char> into) const;
  [[nodiscard]] std::string read(std::uint64_t offset, std::size_t bytes) const;
  void write(std::uint64_t offset, std::string_view bytes) const;
  void sync() const;
  /// Claims the disk space of the whole file, where the file system can.
  void reserve() const;
  /// Sets the time of modification to now.
  void touch() const noexcept;

 private:
  PosixFile() = default;

  std::filesystem::path path_;
  int descriptor_ = -1;
};

/// Gathers writes that follow one another into large ones. Call `flush` at the end.
class BufferedWriter {
 public:
  explicit BufferedWriter(const PosixFile& file) : file_(&file) {}

  [[nodiscard]] std::uint64_t position() const { return start_ + buffer_.size(); }
  void seek(std::uint64_t offset);
  void put(std::string_view bytes);
  void put_at(std::uint64_t offset, std::string_view bytes);
  /// Repeats `word` up to `offset`.
  void fill_to(std::uint64_t offset, double word);
  void flush();

 private:
  const PosixFile* file_;
  std::uint64_t start_ = 0;
  std::string buffer_;
};

/// Serves small reads at rising offsets from few large ones.
class BufferedReader {
 public:
  explicit BufferedReader(const PosixFile& file, std::size_t window = std::size_t{1} << 16)
      : file_(&file), file_size_(file.size()), window_(window) {}

  void read(std::uint64_t offset, std::span<char> into);
  void copy(std::uint64_t offset, std::uint64_t bytes, BufferedWriter& to);

 private:
  /// Some of the bytes from `offset` on: at least one, and at most `bytes`.
  std::string_view piece(std::uint64_t offset, std::uint64_t bytes);

  const PosixFile* file_;
  std::uint64_t file_size_;
  std::size_t window_;
  std::uint64_t start_ = 0;
  std::string buffer_;
};

/// The first `bytes` of a file, or all of a shorter one. It may be a pipe, or never end. Throws
/// std::system_error.
std::string read_start(const std::filesystem::path& path, std::size_t bytes);
/// The magic number of the file system that holds `path`; 0 if it cannot be told.
std::uint32_t file_system_of(const std::filesystem::path& path);

/// Renames a synced file into place, durably.
void rename_durably(const std::filesystem::path& from, const std::filesystem::path& to);
/// Makes the folder's entries durable, where the file system can.
void sync_folder(const std::filesystem::path& folder);
/// For litter, whose removal may fail without harm. It takes a folder only if that is empty.
void remove_quietly(const std::filesystem::path& path);

/// A file beside the results file, with a longer name.
std::filesystem::path with_suffix(std::filesystem::path path, std::string_view suffix);
/// 16 hexadecimal digits that no other process or call gives.
std::string unique_token();

}  // namespace learnsweep
