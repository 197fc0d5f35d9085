# `make docs` builds this site into build/site.
site_name: multiwoz-gym
docs_dir: build/pages
site_dir: build/site
use_directory_urls: false
exclude_docs: |
  _convlab/
  __pycache__/
  *.safetensors
theme:
  name: readthedocs
  highlightjs: false # It would be fetched from another site.
validation:
  anchors: warn
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents]
          options:
            docstring_style: sphinx
            heading_level: 3
            inherited_members: true
            members_order: source
            show_bases: false
            show_root_heading: true
            show_source: false
