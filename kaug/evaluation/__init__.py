"""How good a model is, measured against people's judgements."""
