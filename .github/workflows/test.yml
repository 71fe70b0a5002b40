name: test
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The lowest versions of the libraries have wheels for the oldest Python only.
          - { python: "3.11", targets: test-lowest test }
          - { python: "3.15", targets: test }
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/cache@v5
        with:
          path: ~/.cache/fslib
          key: data-${{ hashFiles('fslib/data/files.py') }}
      - run: make ${{ matrix.targets }}
  elsewhere:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install -c constraints.txt -e ".[test]"
      - run: python -m fslib fetch
      - run: python -m pytest -q tests/test_contract.py tests/reports tests/workbook/test_parameters.py
      - run: python -m fslib reproduce
