#include "study/session_folder.hpp"

namespace ecocompute {

void SessionFolder::end_session(bool use_store) {
  end_session([&](const Session& session) { return wider_facts(session, use_store); });
}

}  // namespace ecocompute
