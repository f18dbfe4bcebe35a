# For .github/workflows/: stops a change to a quantized model unless it is sure to save energy.
# Set the repository variable ECOCOMPUTE_GIT_URL to where you clone ecocompute from.
name: Energy gate
on: pull_request
permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    steps:
      - name: Install ecocompute
        env:
          URL: ${{ vars.ECOCOMPUTE_GIT_URL }}
          # The gate answers from evidence, so it needs neither an engine nor a GPU.
          ECOCOMPUTE_LLAMA_CPP: none
        run: |
          git clone --depth 1 "$URL" "$RUNNER_TEMP/source"
          "$RUNNER_TEMP/source/run" install "$RUNNER_TEMP/ecocompute"
          echo "$RUNNER_TEMP/ecocompute/bin" >> "$GITHUB_PATH"

      # Exit 1 is "no", and fails the job. The card is production's, not the runner's.
      - name: Gate
        run: ecocompute gate --gpu "RTX 4090" --model 8B --precision Q4_0 --max-perplexity-increase 6
