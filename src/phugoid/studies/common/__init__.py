"""The tables of a scenario, and the parts of a report, that several studies share."""
