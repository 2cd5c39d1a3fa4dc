# Compares the committed traces with the target branch's baseline. It runs no agent and no model:
# run `evallab capture` where your agent runs, and commit the traces with your change.
name: evallab

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install Agent Eval Lab
        # It is on no package index, where its name could be anyone's. Give a git URL
        # (git+https://…@COMMIT), a wheel's URL, or the path of a wheel in this repository.
        env:
          SOURCE: %SOURCE%
        run: |
          case "$SOURCE" in
            *://*|*.whl) python -m pip install "$SOURCE" ;;
            *) echo "::error::Set the repository variable EVALLAB_SOURCE to Agent Eval Lab's git URL or wheel."
               exit 2 ;;
          esac

      - name: Gate on the target branch's baseline
        # Not this branch's own: a change could cut a new baseline from its own worse run.
        env:
          TARGET: ${{ github.base_ref }}
          BASELINE: %BASELINE%
        run: |
          git fetch --quiet --depth=1 origin "refs/heads/$TARGET"
          if git cat-file -e "FETCH_HEAD:./$BASELINE" 2>/dev/null; then
            git show "FETCH_HEAD:./$BASELINE" > "$RUNNER_TEMP/baseline.jsonl"
            set -- --baseline "$RUNNER_TEMP/baseline.jsonl"
          else
            echo "::warning::The target branch has no baseline yet, so nothing was compared."
            set -- --no-baseline
          fi
          evallab report "$@" --also "markdown=$GITHUB_STEP_SUMMARY"
