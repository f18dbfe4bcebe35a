# What `cmake --install` does. It follows from build/libexec/ecocompute, so adding to that
# needs no change here. Only the public headers are listed by name.
include(CMakePackageConfigHelpers)

# The program. Its folders are fixed, since it finds the workers from its own path.
ecocompute_installed_path(libraries "${ECOCOMPUTE_DEPENDENCY_LIBDIR}" "$ORIGIN/../libexec/ecocompute")
set_target_properties(ecocompute PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
ecocompute_install_program(ecocompute bin
  BUILT "${ECOCOMPUTE_DEPENDENCY_LIBDIR}" INSTALLED "${libraries}")
install(FILES LICENSE CITATION.cff DESTINATION share/doc/ecocompute)
install(DIRECTORY docs/ DESTINATION share/doc/ecocompute)
install(DIRECTORY examples plans DESTINATION share/ecocompute OPTIONAL)

get_property(ECOCOMPUTE_ENVIRONMENTS GLOBAL PROPERTY ECOCOMPUTE_ENVIRONMENTS)
get_property(ECOCOMPUTE_BUNDLED_LLAMA GLOBAL PROPERTY ECOCOMPUTE_BUNDLED_LLAMA)
configure_file(cmake/InstallLibexec.cmake.in InstallLibexec.cmake @ONLY)
install(SCRIPT "${PROJECT_BINARY_DIR}/InstallLibexec.cmake")

function(ecocompute_install_completions shell folder name)
  set(script "${PROJECT_BINARY_DIR}/completions/${name}")
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/completions")
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:ecocompute>\" completions ${shell}
    OUTPUT_FILE \"${script}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES "${script}" DESTINATION share/${folder})
endfunction()
ecocompute_install_completions(bash bash-completion/completions ecocompute)
ecocompute_install_completions(zsh zsh/site-functions _ecocompute)
ecocompute_install_completions(fish fish/vendor_completions.d ecocompute.fish)

# The library, under both of the names that docs/library.md gives it.
set_target_properties(ecocompute_library PROPERTIES EXPORT_NAME ecocompute)
add_library(ecocompute_advice INTERFACE)
target_link_libraries(ecocompute_advice INTERFACE ecocompute_library)
set_target_properties(ecocompute_advice PROPERTIES EXPORT_NAME advice)
install(TARGETS ecocompute_library ecocompute_advice EXPORT ecocompute
  DESTINATION lib INCLUDES DESTINATION include/ecocompute)
get_property(ECOCOMPUTE_PACKAGES TARGET ecocompute_library PROPERTY ECOCOMPUTE_PACKAGES)
list(REMOVE_DUPLICATES ECOCOMPUTE_PACKAGES)

# The public API, which docs/library.md describes. tests/install/test_headers.py checks that these
# headers include only each other and the standard library.
set(ECOCOMPUTE_PUBLIC_HEADERS
  advice/advice.hpp
  advice/advisor.hpp
  advice/question.hpp
  catalog/card.hpp
  catalog/engine.hpp
  catalog/fits.hpp
  catalog/model.hpp
  catalog/precision.hpp
  base/units.hpp
  model/verdict.hpp
  evidence/evidence.hpp
  evidence/result_store.hpp
  model/conditions.hpp
  model/doubt.hpp
  model/measurement.hpp)
foreach(header IN LISTS ECOCOMPUTE_PUBLIC_HEADERS)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES src/${header} DESTINATION include/ecocompute/${folder})
endforeach()

ecocompute_installed_path(ECOCOMPUTE_INSTALLED_LIBDIR "${ECOCOMPUTE_DEPENDENCY_LIBDIR}"
  "\${CMAKE_CURRENT_LIST_DIR}/../../../libexec/ecocompute")
configure_file(cmake/ecocompute-config.cmake.in package/ecocompute-config.cmake @ONLY)
write_basic_package_version_file(package/ecocompute-config-version.cmake
  COMPATIBILITY SameMajorVersion)
install(DIRECTORY "${PROJECT_BINARY_DIR}/package/" DESTINATION lib/cmake/ecocompute)
install(EXPORT ecocompute NAMESPACE ecocompute:: FILE ecocompute-targets.cmake
  DESTINATION lib/cmake/ecocompute)
