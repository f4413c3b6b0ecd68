"""Any decision with a cost matrix."""
