# For .github/workflows/: measures the base and the head of a pull request, one after the other on
# the same card, and fails if the head needs more energy. bench/worker.py is your own worker.
# Set the repository variable ECOCOMPUTE_REPOSITORY to the OWNER/NAME that you get ecocompute from.
name: Energy
on: pull_request
permissions:
  contents: read
  pull-requests: write

env:
  FLAGS: --engine worker --model my-model-8b --precision INT8

jobs:
  energy:
    # A runner of your own runs the pull request's code, so keep forks away from it.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, linux]
    steps:
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.ECOCOMPUTE_REPOSITORY }}
          path: ecocompute
          clean: false # Keeps its build for the next run.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - uses: actions/checkout@v4
        with:
          path: head

      - uses: ./ecocompute
        with:
          measure: ${{ env.FLAGS }} --worker-cmd 'python3 base/bench/worker.py'
          out: ${{ runner.temp }}/before
      - uses: ./ecocompute
        id: energy
        with:
          measure: ${{ env.FLAGS }} --worker-cmd 'python3 head/bench/worker.py'
          out: ${{ runner.temp }}/after
          baseline: ${{ runner.temp }}/before
          max-regression: 5

      - name: Comment
        if: ${{ !cancelled() && steps.energy.outputs.comment }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
          COMMENT: ${{ steps.energy.outputs.comment }}
        run: gh pr comment "$PULL_REQUEST" --body-file "$COMMENT"
