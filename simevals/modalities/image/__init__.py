"""Networks of images: loading one with its preprocessing, making it answer for a task, and the eyes of agents."""
