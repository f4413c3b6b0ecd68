"""What every layer shares: tasks, episodes, panels, classes, folds, errors and seeds."""
