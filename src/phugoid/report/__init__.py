"""Result folders, exports, and the parts of reports that several studies share."""
