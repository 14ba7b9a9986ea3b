name: prompts

on:
  pull_request:
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # The gate reads the base branch's baseline.
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Install
        env:
          # The git URL of pytest-perspectivegap, as git+https://HOST/OWNER/REPOSITORY@COMMIT.
          PLUGIN: ${{ vars.PERSPECTIVEGAP_URL }}
        run: pip install "$PLUGIN"

      - name: Replay against the base branch, with no key
        if: github.event_name == 'pull_request'
        run: >-
          pytest --pg --pg-record=none --pg-base="origin/$GITHUB_BASE_REF"
          --pg-markdown="$GITHUB_STEP_SUMMARY" --pg-html=report.html

      # This step matters once the generator calls a model, which pg_model in pytest.ini names.
      - name: Ask the model afresh
        if: github.event_name == 'schedule'
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          OPENAI_BASE_URL: ${{ vars.OPENAI_BASE_URL }}
          # For a model whose price litellm does not know: US dollars for a million tokens, as INPUT,OUTPUT.
          PRICE: ${{ vars.MODEL_PRICE }}
        run: >-
          pytest perspectivegap --pg-record=all --pg-concurrency=8 --pg-max-cost=5 ${PRICE:+"--pg-price=$PRICE"}
          --pg-markdown="$GITHUB_STEP_SUMMARY" --pg-html=report.html

      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: report
          path: report.html
