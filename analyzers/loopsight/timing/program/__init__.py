"""The whole program: when each launch and copy runs, and which copies could go or overlap."""
