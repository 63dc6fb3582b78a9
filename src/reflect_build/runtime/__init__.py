"""Doing less work, and doing it sooner: the cache of results, and worker processes."""
