# Headers installed since release 0.1.0: those meant for users, and those that an installed header
# includes. Once released, they are held like the ones in ReleasedHeaders.cmake.
set(ECOCOMPUTE_ADDED_HEADERS
  core/load.hpp
  evidence/model_layout.hpp
  evidence/quality_loss.hpp
  evidence/result_store.hpp
  protocol/cooldown.hpp
  record/conditions.hpp
  record/measurement.hpp
  record/names.hpp
  record/stack_id.hpp
  sweep/allocation.hpp
)
