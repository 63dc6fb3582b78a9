"""The machine: its disk, git, archives and worker processes."""
