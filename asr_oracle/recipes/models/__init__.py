"""The bundled models `default` and `english`, from open speech to their scores."""
