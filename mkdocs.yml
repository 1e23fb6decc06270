site_name: freddie
theme: readthedocs
strict: true
exclude_docs: "*.py"
validation:
  anchors: warn
nav:
  - Tutorials:
      - For physicists: index.md
      - For researchers: research.md
      - How to choose: choosing.md
  - Manual:
      - Data and formats: data.md
      - Detecting: detecting.md
      - Reviewing: review.md
      - Lists and physics: physics.md
      - Python: python.md
      - Plugins: plugins.md
      - Clusters: clusters.md
  - Evidence:
      - Results: results.md
      - Model card: model-card.md
  - Reference:
      - Commands: commands.md
      - Python reference: reference.md
      - Architecture: architecture.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_toc_entry: false
            show_source: false
            show_bases: false
