# shellcheck shell=bash
# Sourced by the steps of action.yml, so that the job's summary says why a step failed.

step_log=$(mktemp "$RUNNER_TEMP/ecocompute-log-XXXXXX")
trap 'rm -f "$step_log"' EXIT

# Runs a command, keeps a copy of its stderr, and sets `status` to its exit code. The runner tells
# only this shell when a job is cancelled, so that is passed on.
run_logged() {
  local copy copier child
  exec {copy}> >(tee --ignore-interrupts "$step_log" >&2)
  copier=$!
  "$@" 2>&"$copy" {copy}>&- &
  child=$!
  exec {copy}>&-
  trap 'kill -TERM "$child" 2>/dev/null || true' INT TERM
  # A signal ends `wait` early, while the command is still saving its work.
  until
    status=0
    wait "$child" || status=$?
    ! kill -0 "$child" 2>/dev/null
  do :; done
  wait "$copier" || true
}

# Adds a heading, a sentence, and the lines of the last command's log that give the cause: the
# first that tell of failed runs, and the last. They are indented, so that they stay plain text.
summarize_failure() {
  {
    printf '\n### %s\n\n%s\n\n' "$1" "$2"
    awk -v lines="$(wc -l <"$step_log")" \
      'NR > lines - 12 || (/failed/ && shown++ < 10) { print "    " $0 }' "$step_log"
    echo
  } >>"$GITHUB_STEP_SUMMARY"
}

explain_status() {
  case $status in
    2 | 3) echo "An input is missing or invalid (exit code $status)." ;;
    4) echo "Some or all of the work failed (exit code 4)." ;;
    64) echo "A flag or an input of this action is wrong (exit code 64)." ;;
    126 | 127) echo "The program could not be started (exit code $status)." ;;
    130 | 143) echo "It was interrupted (exit code $status)." ;;
    137) echo "It was killed, perhaps because the machine ran out of memory (exit code 137)." ;;
    *) echo "It stopped with exit code $status." ;;
  esac
}
