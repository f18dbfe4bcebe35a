name: ecocompute
description: Measures energy and quality on the runner's card, and fails if either is worse than a baseline's.

inputs:
  measure:
    description: The flags for `ecocompute measure`. Quotes group words, but variables and wildcards are not expanded.
    required: true
  baseline:
    description: The folder of an earlier measurement with the same flags. If it is empty, the action only measures, and makes no comparison.
    default: ""
  out:
    description: A new folder to save this measurement in.
    default: energy
  max-regression:
    description: The step fails if a format's energy or quality is clearly worse than before, by more than this many percent.
    default: "5"
  max-kl-regression:
    description: The step fails if a format's KL divergence clearly rose by more than this, such as 0.01. Both measurements must then have scored it.
    default: ""
  max-perplexity-regression:
    description: The step fails if a format's perplexity clearly rose by more than this many percent.
    default: ""
  max-accuracy-regression:
    description: The step fails if a format's share of correct answers clearly fell by more than this many percentage points. It needs --prompts with expected answers.
    default: ""
  drift:
    description: How much the same measurement varies from day to day, as a standard deviation in percent.
    default: "3"
  command:
    description: The path of an installed ecocompute. By default, this checkout is built and used.
    default: ""

outputs:
  comment:
    description: The path of a Markdown file with the comparison, for a comment on the pull request. It is also written when a regression fails the step.
    value: ${{ steps.compare.outputs.comment }}

runs:
  using: composite
  steps:
    - name: Measure
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        FLAGS: ${{ inputs.measure }}
        OUT: ${{ inputs.out }}
      run: |
        # shellcheck source=/dev/null
        source "$GITHUB_ACTION_PATH/scripts/action-step.sh"
        # The flags may hold a key, so they pass through no file. `wait` gives the status of xargs.
        mapfile -d '' flags < <(printf '%s' "$FLAGS" | xargs --no-run-if-empty printf '%s\0')
        if ! wait $!; then
          summarize_failure "Nothing was measured" "The input 'measure' has a quote that is never closed."
          exit 64
        fi
        ecocompute=${COMMAND:-$GITHUB_ACTION_PATH/run}
        status=0
        run_logged "$ecocompute" measure "${flags[@]}" --out="$OUT"
        measured=$status
        if ((measured != 0)); then summarize_failure "The measurement did not finish" "$(explain_status)"; fi
        # After any other ending, a session in that folder is not this step's own.
        if [[ $measured == 0 || ($measured =~ ^(4|130)$ && -f $OUT/session.json) ]]; then
          run_logged "$ecocompute" report --format markdown -- "$OUT" >>"$GITHUB_STEP_SUMMARY"
          if ((status != 0)); then summarize_failure "The results cannot be shown" "$(explain_status)"; fi
        fi
        exit $((measured != 0 ? measured : status))

    - name: Compare
      id: compare
      if: inputs.baseline != ''
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        BASELINE: ${{ inputs.baseline }}
        OUT: ${{ inputs.out }}
        LIMIT: ${{ inputs.max-regression }}
        KL: ${{ inputs.max-kl-regression }}
        PERPLEXITY: ${{ inputs.max-perplexity-regression }}
        ACCURACY: ${{ inputs.max-accuracy-regression }}
        DRIFT: ${{ inputs.drift }}
      run: |
        # shellcheck source=/dev/null
        source "$GITHUB_ACTION_PATH/scripts/action-step.sh"
        comment=$(mktemp --suffix=.md "$RUNNER_TEMP/ecocompute-comment-XXXXXX")
        status=0
        run_logged "${COMMAND:-$GITHUB_ACTION_PATH/run}" compare --format markdown --max-regression "$LIMIT" \
          ${KL:+"--max-kl-regression=$KL"} ${PERPLEXITY:+"--max-perplexity-regression=$PERPLEXITY"} \
          ${ACCURACY:+"--max-accuracy-regression=$ACCURACY"} \
          --drift "$DRIFT" -- "$BASELINE" "$OUT" >"$comment"
        tee --append "$GITHUB_STEP_SUMMARY" <"$comment"
        if [[ -s $comment ]]; then
          echo "comment=$comment" >>"$GITHUB_OUTPUT"
        else
          summarize_failure "The sessions could not be compared" "$(explain_status)"
        fi
        exit "$status"
