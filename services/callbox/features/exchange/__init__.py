"""Import and export annotations in other tools' formats."""
