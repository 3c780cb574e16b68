"""From frame probabilities to events, and from events to scores."""
