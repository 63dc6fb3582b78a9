"""Turn coding-agent sessions into evidenced wiki pages and a static site.

The public Python API is `reflect_build.api`. Every other module may change without notice.
"""
