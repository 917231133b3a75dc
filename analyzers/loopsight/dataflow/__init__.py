"""The optimisations that come before scheduling: from the IR to a graph of scalar operations."""
