"""What the trained models share: settings, state and the loop. See docs/architecture.md."""
