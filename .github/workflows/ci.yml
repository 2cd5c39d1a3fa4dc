name: ci

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  offline:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make check test test-browser
      # A pull request must not be judged by a baseline that it cut itself.
      - name: Gate against the target branch's baseline
        env:
          TARGET: ${{ github.event.pull_request.base.sha || github.sha }}
        run: |
          git show "$TARGET:baselines/baseline.jsonl" > "$RUNNER_TEMP/baseline.jsonl"
          make report ARGS="--baseline $RUNNER_TEMP/baseline.jsonl --also markdown=$GITHUB_STEP_SUMMARY"
