# How the site looks by default. `reflect-build` reads it from here, and a project may copy it.
# `mkdocs build` in this folder makes the public site of the example wiki.
site_name: Reflections
docs_dir: wiki # MkDocs needs a folder. The pages come from the plugin

plugins:
  - reflect-build

theme:
  name: material
  font: false # a web font would be a remote request
  icon:
    logo: material/notebook-check-outline
  features:
    - navigation.tabs
    - navigation.top
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: custom
      accent: teal
      toggle:
        icon: material/weather-night
        name: Switch to dark mode
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: teal
      toggle:
        icon: material/weather-sunny
        name: Switch to light mode

extra_css:
  - assets/reflect.css
  - assets/cards.css
  - assets/tables.css
  - assets/session.css
  - assets/wiki.css
  - assets/outcomes.css
  - assets/search.css
