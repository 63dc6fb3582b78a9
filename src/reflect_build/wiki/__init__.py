"""The wiki: pages, links, the register, search, and the one writer."""
