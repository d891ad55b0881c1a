"""Running recipes: launchers, stamps of finished stages, and locks."""
