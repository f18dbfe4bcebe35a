#!/usr/bin/env bash
# Builds and runs the C++ unit tests, then the black-box tests. Arguments go to pytest.
source "$(dirname "$0")/common.sh"
shopt -s nullglob
cd "$root"

"$scripts/build.sh" all test_programs
"$scripts/python-environment.sh" test "$root/tests/requirements.txt"

# Each of these installs one outside program that tests use, and may print a folder for PATH.
for installer in "$scripts"/test-programs/*.sh; do
  folder=$(bash "$installer" </dev/null) || {
    [[ -z ${CI-} ]] || die "$installer failed"
    say "$installer failed; the tests that need its program will skip"
  }
  [[ -z $folder ]] || PATH=$folder:$PATH
done

export ECOCOMPUTE_BUILD=$root/build PATH=$env/test/bin:$PATH
# The tests already fill every core, and waiting threads of NumPy would spin.
export OPENBLAS_NUM_THREADS=1
status=0
# The properties draw the same cases each time, unless RC_PARAMS gives another seed.
RC_PARAMS=${RC_PARAMS:-seed=1} build/tests/unit_tests --gtest_brief=1 || status=$?
# More workers than cores: most tests wait on a sensor or a scripted worker.
python -m pytest --numprocesses "$(($(job_count) + 10))" --dist worksteal "$@" || status=$?
exit "$status"
