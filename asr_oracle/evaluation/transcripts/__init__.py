"""References and hypotheses as recognizers and toolkits write them."""
