"""Each library's tree models, in one representation."""
