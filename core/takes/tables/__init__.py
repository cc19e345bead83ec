"""What all take formats share: CSV and JSON parsed into a table of columns, and its times, units and head angles."""
