"""Finding plugins, telling which suit a task, and reading study files."""
