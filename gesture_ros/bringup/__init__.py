"""The launch plan, and the supervisor that runs it."""
