"""The Textual console and the Typer commands."""
