# The hooks run the tools that `make tools` installs, so their versions are those of `make lint`.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format
        language: system
        types_or: [python, pyi, markdown]
      - id: clang-format
        name: clang-format
        entry: .venv/bin/clang-format -i
        language: system
        files: \.([ch]|[ch]pp|cu)$
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^(benchmarks|examples|python)/.*\.pyi?$
        pass_filenames: false
      - id: report-scripts
        name: Biome and TypeScript
        entry: npm run --silent lint
        language: system
        files: ^python/scopeline/_report/html/(scripts|styles)/
        pass_filenames: false
      - id: links
        name: links in the manual
        entry: .venv/bin/python -m pytest --quiet tests/test_docs.py -k link
        language: system
        types: [markdown]
        pass_filenames: false
