"""The papers' open questions. Each TOML file is a recipe, and names the function that runs it."""
