"""Each library's tree and linear models, in one representation."""
