#include "report/document_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/error.hpp"
#include "report/document.hpp"
#include "report/excerpt.hpp"

namespace ecocompute {
namespace {

Error past_limit(std::size_t limit, const char* what) {
  return unreadable_input(fmt::format("it is past the limit of {} {}", limit, what),
                          "Check that it is the file you meant.");
}

}  // namespace

void DocumentBuilder::count(std::size_t values, std::size_t text_bytes) {
  values_ += values;
  text_bytes_ += text_bytes;
  if (values_ > scale_ * document_limits::kValues)
    throw past_limit(scale_ * document_limits::kValues, "values");
  // Only aliases can make more text than the file has.
  if (text_bytes_ > scale_ * document_limits::kJsonBytes) {
    throw past_limit(scale_ * document_limits::kJsonBytes, "bytes of text");
  }
}

void DocumentBuilder::open(bool is_object) {
  count(1, 0);
  if (open_.size() == document_limits::kDepth) {
    throw past_limit(document_limits::kDepth, "levels of nesting");
  }
  open_.push_back({.is_object = is_object});
}

void DocumentBuilder::key(std::string name, bool merge) {
  count(0, name.size());
  Open& object = open_.back();
  if (object.members.size() >= document_limits::kKeysInObject) {
    throw past_limit(document_limits::kKeysInObject, "keys in one object");
  }
  object.merging = merge;
  if (!merge) object.members.emplace_back(std::move(name), nullptr);
}

void DocumentBuilder::scalar(Json value) {
  count(1, value.is_string() ? value.get_ref<const std::string&>().size() : 0);
  place(std::move(value));
}

void DocumentBuilder::close() {
  Open& last = open_.back();
  Json value = last.is_object ? finish_object(last) : Json(std::move(last.items));
  open_.pop_back();
  place(std::move(value));
}

void DocumentBuilder::place(Json value) {
  if (open_.empty()) {
    root_ = std::move(value);
    return;
  }
  Open& parent = open_.back();
  if (parent.is_object && !parent.merging) {
    parent.members.back().second = std::move(value);
  } else if (parent.merging && value.is_array()) {
    for (Json& source : value) parent.items.push_back(std::move(source));
  } else {
    parent.items.push_back(std::move(value));
  }
}

Json DocumentBuilder::finish_object(Open& object) {
  std::vector<Member>& members = object.members;
  const std::size_t own = members.size();
  for (Json& source : object.items) {
    if (!source.is_object()) throw unreadable_input("<< merges something that is not a mapping");
    for (auto& [name, value] : source.get_ref<Json::object_t&>()) {
      members.emplace_back(name, std::move(value));
    }
  }
  if (members.size() > document_limits::kKeysInObject) {
    throw past_limit(document_limits::kKeysInObject, "keys in one object");
  }

  std::vector<std::size_t> order(members.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::sort(order, {}, [&](std::size_t i) {
    return std::tuple(members[i].first.size(), std::string_view(members[i].first), i);
  });
  std::vector<bool> repeated(members.size());
  for (std::size_t i = 1; i < order.size(); ++i) {
    const Member& earlier = members[order[i - 1]];
    const Member& later = members[order[i]];
    if (earlier.first != later.first) continue;
    if (order[i] < own && earlier.second != later.second) {
      throw unreadable_input(
          fmt::format("the key '{}' is given twice, as {} and as {}", excerpt(later.first),
                      excerpt_of(earlier.second), excerpt_of(later.second)),
          "Keep one of them.");
    }
    repeated[order[i]] = true;
  }

  Json::object_t result;
  result.reserve(members.size());
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (!repeated[i])
      result.emplace_back(std::move(members[i].first), std::move(members[i].second));
  }
  return result;
}

}  // namespace ecocompute
