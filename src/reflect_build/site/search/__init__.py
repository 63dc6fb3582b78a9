"""The site's search index. `site_templates/assets/search*.js` read it."""
