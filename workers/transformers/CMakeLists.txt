# Copies the worker to where the binary looks for it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.py)
foreach(source IN LISTS sources)
  configure_file("${source}" "${ECOCOMPUTE_LIBEXEC}/transformers-worker/${source}" COPYONLY)
endforeach()
