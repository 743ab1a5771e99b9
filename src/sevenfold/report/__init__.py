"""Results for people: offline HTML reports, their plots, and the wording they share."""
