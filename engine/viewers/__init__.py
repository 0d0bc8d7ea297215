"""Pop-out windows that mirror the console. Each has its own process, so a crash is harmless."""
