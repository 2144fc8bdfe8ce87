"""Small changes to a domain, or to the question asked of it, that make the reward identifiable."""
