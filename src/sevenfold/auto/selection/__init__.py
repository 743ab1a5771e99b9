"""The job behind `sevenfold select`: which columns are enough."""
