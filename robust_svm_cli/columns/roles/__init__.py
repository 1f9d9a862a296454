"""What each column is for: the label, the id, a weight, a group, a feature, or nothing."""
