"""From a finding to bytes, and the one writer."""
