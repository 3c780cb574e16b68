"""The kinds of method: a trainer on sedcore's loop, a user's command, and a user's function."""
