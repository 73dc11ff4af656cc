"""What users get: feeds, exports, and a file for each format."""
