"""Pop-out windows that mirror the console, each in a process that may die at no cost."""
