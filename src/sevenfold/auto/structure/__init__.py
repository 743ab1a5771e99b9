"""The jobs that need no target: clusters, anomalies and projections."""
