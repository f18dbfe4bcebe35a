# build/libexec/ecocompute holds what the binary starts, laid out as it is once installed.
set(ECOCOMPUTE_LIBEXEC "${PROJECT_BINARY_DIR}/libexec/ecocompute")
file(MAKE_DIRECTORY "${ECOCOMPUTE_LIBEXEC}")

# Links NAME in that folder to PATH, or removes the link if PATH is empty or was not found.
function(ecocompute_libexec_link name path)
  file(REMOVE "${ECOCOMPUTE_LIBEXEC}/${name}")
  if(path)
    file(CREATE_LINK "${path}" "${ECOCOMPUTE_LIBEXEC}/${name}" SYMBOLIC)
  endif()
endfunction()

# For making Python environments at run time.
find_program(ECOCOMPUTE_UV uv)
find_program(ECOCOMPUTE_PYTHON python3)
ecocompute_libexec_link(uv "${ECOCOMPUTE_UV}")
ecocompute_libexec_link(python "${ECOCOMPUTE_PYTHON}")

# Sets RESULT to where PATH is for an installed copy, whose libexec/ecocompute is called LIBEXEC.
# That is PATH itself unless it lies in an environment of .env/, which is then installed too.
function(ecocompute_installed_path result path libexec)
  file(RELATIVE_PATH below "${PROJECT_SOURCE_DIR}/.env" "${path}")
  if(below MATCHES "^([^./][^/]*)/")
    set_property(GLOBAL APPEND PROPERTY ECOCOMPUTE_ENVIRONMENTS "${CMAKE_MATCH_1}")
    set(path "${libexec}/environments/${below}")
  endif()
  set(${result} "${path}" PARENT_SCOPE)
endfunction()
