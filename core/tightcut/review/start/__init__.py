"""The start page, on which a user selects and tightens recordings without a terminal."""
