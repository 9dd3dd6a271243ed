"""Parse other tools' annotation files into plain records, and write records in their formats."""
