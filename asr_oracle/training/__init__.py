"""A `config.Config` describes a model, and `pipeline` makes it, with a package for each stage.

This is the only code that imports torch.
"""
