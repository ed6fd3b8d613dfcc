site_name: seqdis
site_description: Find the policies and factors that drive unlabelled sequences
strict: true
# Pages can then be read from the disk, with no server.
use_directory_urls: false
watch: [README.md, packages]

nav:
  - Start:
      - What seqdis is: index.md
      - Five minutes: start.md
      - Installing: install.md
      - Glossary: glossary.md
  - Guides:
      - Sensors: guide-sensors.md
      - Poses: guide-poses.md
      - Animals together: guide-social.md
      - Controlled systems: guide-control.md
      - Videos: guide-videos.md
      - From tracks to a figure: guide-figure.md
      - The report: report.md
      - Films: film.md
      - Refining policies: refine.md
      - Style: style.md
      - Comparing groups: compare.md
      - Around events: events.md
      - Live labels: live.md
      - Playing a run: play.md
      - Sweeps: sweeps.md
      - Plugins: plugins.md
      - Blocks in your own model: blocks.md
  - Methods:
      - Finding policies: discovery.md
      - Generating: generation.md
      - Following a subject: follow.md
      - Finding actions in video: video-features.md
      - Generating video: video.md
      - PDVAE and TD-VAE: pdvae.md
      - PDVAE as published: pdvae-paper.md
      - FAVAE: favae.md
      - Results:
          - Finding states: results-states.md
          - PDVAE: results-pdvae.md
          - FAVAE: results-favae.md
          - Speed: speed.md
      - Citing: citing.md
  - Reference:
      - Commands and files: commands.md
      - Every flag: reference-flags.md
      - Every key and preset: reference-keys.md
      - Python API: reference-python.md
      - Your data: data.md
      - File formats: formats.md
      - Outliers and missing values: bad-values.md
      - The run folder: run-folder.md
      - Architecture: architecture.md
      - Contributing: contributing.md

not_in_nav: |
  /repository/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  # The site fetches nothing from other hosts.
  font: false
  icon:
    logo: material/chart-timeline
  palette:
    primary: blue grey
  features: [navigation.tabs, navigation.sections, navigation.footer, content.code.copy]
extra_css: [manual.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The anchors that GitHub makes, so that a link works in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

hooks:
  - .ci/manual/reference.py
  - .ci/manual/repository.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [packages/cli/src, packages/core/src, packages/quantize/src, packages/seqvae/src]
          options:
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            docstring_section_style: list
            docstring_options:
              # A docstring names only the arguments whose meaning the signature leaves open.
              warn_missing_types: false
