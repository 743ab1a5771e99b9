"""What is decided before any model is fitted: the target, the columns and the plan."""
