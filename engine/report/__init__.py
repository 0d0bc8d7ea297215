"""A run or a study as tables and figures: one HTML page, with PNG and CSV files beside it."""
