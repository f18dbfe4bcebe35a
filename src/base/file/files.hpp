// Whole files, read within a limit and written all or nothing.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace ecocompute {

namespace fs = std::filesystem;

inline constexpr std::size_t kDefaultFileLimit = std::size_t{16} << 20;

/// Hands the file's bytes to `consume` piece by piece. Throws unreadable_input.
void stream_file(const fs::path& path, const std::function<void(std::string_view)>& consume);

/// The file's bytes. Throws unreadable_input if it is missing or larger than `limit`.
std::string read_bytes(const fs::path& path, std::size_t limit = kDefaultFileLimit);

/// Creates missing folders. After a crash or a full disk, the old content or the new is there.
void write_atomically(const fs::path& path, std::string_view content);

}  // namespace ecocompute
