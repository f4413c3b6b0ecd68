"""The endings of model files. Study files are read with these alone, and so without any model library."""

_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".pt", ".pth")
MODEL_SUFFIXES = (".txt", ".json", ".ubj", ".cbm", ".skops", *_PICKLE_SUFFIXES)
