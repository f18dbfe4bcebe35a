#include "report/document.hpp"

#include "core/error.hpp"
#include "io/text_file.hpp"

namespace ecocompute {

Json read_document(const fs::path& path) {
  try {
    return Json::parse(read_text(path));
  } catch (const Json::exception& error) {
    throw unreadable_input(path.string() + " is not JSON: " + error.what());
  }
}

}  // namespace ecocompute
