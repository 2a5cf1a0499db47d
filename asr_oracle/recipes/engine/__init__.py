"""The one engine that runs every recipe: its TOML file, its settings and its folder."""
