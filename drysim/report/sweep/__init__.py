"""The report of a design sweep."""
