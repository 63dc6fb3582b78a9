# The theme and navigation of the site that `reflect-build site` makes. The pages themselves
# come from site_templates/, so this file is not meant for a bare `mkdocs build`.
site_name: Reflections

# Addresses end in .html, so that the site opens from file://.
use_directory_urls: false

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

nav:
  - Home: index.md
  - Sessions: sessions.md
  - Waste: waste.md
  - Known issues: known-issues.md
  - Wiki: wiki.md

plugins: []

extra_css:
  - assets/reflect.css
  - assets/wiki.css
extra_javascript:
  - assets/reflect.js
  - assets/wiki.js
