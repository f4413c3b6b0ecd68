"""One interface to the models being explained."""
