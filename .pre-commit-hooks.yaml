- id: reflect-build-check
  name: reflect-build check
  description: Check the links, front matter, register and provenance of changed wiki pages.
  entry: reflect-build check
  language: python
  types: [markdown]
  require_serial: true
