name: Test and publish

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    name: ${{ matrix.os }}, napari ${{ matrix.napari }}, ${{ matrix.qt }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        qt: [pyqt6, pyside6]
        napari: ["0.10", "0.9"]
        include:
          - { napari: "0.10", python: "3.13" }
          - { napari: "0.9", python: "3.11" }
    env:
      QT_API: ${{ matrix.qt }}
      PYTEST_QT_API: ${{ matrix.qt }}
    steps:
      # The package finds the manifest through a link.
      - run: git config --global core.symlinks true
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      # Xvfb and Qt's libraries on Linux, and a software OpenGL on Windows.
      - uses: pyvista/setup-headless-display-action@v4
        with:
          qt: true
      - run: python -m pip install --editable ".[test]" "napari[${{ matrix.qt }}]==${{ matrix.napari }}.*"
      - if: matrix.qt == 'pyside6'
        run: python -m pip uninstall --yes PyQt6 PyQt6-Qt6
      - run: python -m pytest

  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install --editable ".[all,lint]"
      - name: Lint
        run: |
          ruff check .
          ruff format --check .
          mypy
          lint-imports
      - name: Build
        run: |
          python -m build
          twine check --strict dist/*
          python scripts/check_wheel.py dist
      - name: The tag names the version
        if: github.ref_type == 'tag'
        run: test -f "dist/napari_pathseg-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v6
        with:
          name: dist
          path: dist/

  publish:
    if: github.event_name == 'push' && github.ref_type == 'tag'
    needs: [test, build]
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: dist
          path: dist/
      - uses: pypa/gh-action-pypi-publish@release/v1
