"""What the rewrites share: questions about the IR, and ways to splice text."""
