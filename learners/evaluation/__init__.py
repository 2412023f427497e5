"""The value of a given policy, and its probability of satisfying a formula."""
