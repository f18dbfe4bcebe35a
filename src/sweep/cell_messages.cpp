#include "sweep/cell_messages.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "base/json.hpp"
#include "base/privacy/secrets.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

/// The key that holds the text of each kind of message, in the order of CellMessage::Kind.
constexpr std::array kCellMessageKeys{"status", "note", "warning"};

}  // namespace

std::optional<CellMessage> parse_cell_message(const std::string& line) {
  const Json json = Json::parse(line, nullptr, false);
  for (std::size_t kind = 0; kind < kCellMessageKeys.size(); ++kind) {
    if (const auto text = find_string(json, kCellMessageKeys.at(kind)))
      return CellMessage{CellMessage::Kind(kind), *text, find_number(json, "seconds_left")};
  }
  return std::nullopt;
}

void LogToSweep::status(const Status& status) {
  pollfd output{.fd = STDOUT_FILENO, .events = POLLOUT, .revents = 0};
  if (::poll(&output, 1, 0) == 1)
    send({CellMessage::Kind::status, status.activity, status.seconds_left});
}

void LogToSweep::send(const CellMessage& message) {
  Json json{
      {kCellMessageKeys.at(static_cast<std::size_t>(message.kind)), without_secrets(message.text)}};
  set_if_known(json, "seconds_left", message.seconds_left);
  const std::string line = std::string(trim(to_line(json))) + "\n";
  const std::scoped_lock lock(mutex_);
  // If the sweep has gone, this process is ended too, and nobody is left to tell.
  static_cast<void>(std::fputs(line.c_str(), stdout));
  static_cast<void>(std::fflush(stdout));
}

}  // namespace ecocompute
