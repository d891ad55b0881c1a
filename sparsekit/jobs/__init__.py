"""Running recipes: launchers, stamps of finished steps, and locks."""
