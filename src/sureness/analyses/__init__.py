"""The verbs: each composes reading, models and inference into tables."""
