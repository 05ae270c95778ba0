"""The review page and the static report."""
