"""How long a design runs, and what holds it back."""
