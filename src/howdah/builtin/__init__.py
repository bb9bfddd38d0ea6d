"""Jobs that `howdah run` knows by name."""
