"""The engine process: it trains a run while it answers its clients."""
