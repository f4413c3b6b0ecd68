"""The names in a replay's folder, for `compare` to write and `validate` to read. docs/replays.md gives the format."""

SETTINGS_FILE = "replay.toml"
CASES_FILE = "cases.csv"
EXPLANATIONS_FILE = "explanations.jsonl"
RESULTS_FILE = "results.csv"
TRIALS_FILE = "trials.csv"

PRACTICE, POOL, TEST = "practice", "pool", "test"  # roles of cases; a test may have any other
