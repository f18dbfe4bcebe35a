#include "evidence/result_store.hpp"

#include "base/env.hpp"
#include "evidence/store/file.hpp"

namespace ecocompute {
namespace {

/// The next hundred entries, and the rest of the last one's row. Between such pages the store is
/// not locked, and one page fits a processor's cache.
constexpr const char* kNextPage =
    "row_id > ?1 AND row_id <= (SELECT max(row_id) FROM "
    "(SELECT row_id FROM entries WHERE row_id > ?1 ORDER BY row_id LIMIT 100))";

}  // namespace

fs::path default_store_path() { return Env::system().store_path(); }

void for_each_stored(const fs::path& path, const std::function<void(Measurement&&)>& take) {
  read_store_file(path, [&](StoreFile& store) {
    for (auto page = store.entries(kNextPage, 0); !page.empty();
         page = store.entries(kNextPage, page.back().row_id)) {
      for (const std::span<StoreEntry> row : split_into_rows(page)) {
        if (!is_hidden(row)) take(std::move(merge_entries(row)));
      }
    }
  });
}

}  // namespace ecocompute
