name: tests

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install -e '.[lint]'
      - run: pre-commit run --all-files --show-diff-on-failure

  # The benchmark's own files are not in this repository, so the tests that need them skip here, and say so.
  test:
    name: Python ${{ matrix.python }}, ${{ matrix.resolution }} versions
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      PG_LONG_TESTS: "1"
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", resolution: lowest-direct }
          - { python: "3.13", resolution: highest }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install uv
      - run: uv pip install --system --compile-bytecode --resolution=${{ matrix.resolution }} -e '.[test]'
      - run: pytest -n auto --dist=worksteal -rs

  frameworks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { extra: frameworks, tests: tests/frameworks --ignore=tests/frameworks/more }
          - { extra: more-frameworks, tests: tests/frameworks/more }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install uv
      - run: uv pip install --system --compile-bytecode -e '.[test,${{ matrix.extra }}]'
      - run: PERSPECTIVEGAP_NO_SKIPS=1 pytest ${{ matrix.tests }}
