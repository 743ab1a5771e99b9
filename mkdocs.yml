site_name: sevenfold
site_description: From a table to an accurate model with an error figure that holds on new data
site_dir: build/site
use_directory_urls: false # so that the built pages open without a server
exclude_docs: hooks.py
hooks: [docs/hooks.py]

theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 3
extra_css: [tables.css]

markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc: { permalink: true }

validation:
  anchors: warn
  omitted_files: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_section_style: list
            docstring_style: numpy
            extensions: [docs/hooks.py]
            filters: ["!^_", "!^check_state$"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Guide: index.md
  - Methods: methods.md
  - Limits: limits.md
  - From a table:
      - commands.md
      - tables.md
      - Validation: validation.md
      - main-job.md
      - model-files.md
      - scale.md
  - Other jobs:
      - error-estimation.md
      - features.md
      - clustering.md
      - anomalies.md
      - recommenders.md
      - control.md
      - deep.md
  - Learners:
      - seven-classifiers.md
      - statistical-classifiers.md
      - linear-models.md
      - kernel-methods.md
      - trees.md
      - networks.md
      - fusion.md
      - optimisers.md
      - genetic-search.md
  - Benchmarks: benchmarks.md
  - architecture.md
  - API reference:
      - api/index.md
