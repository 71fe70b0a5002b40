"""The penalised additive model: regression splines whose smoothness REML chooses (Wood, 2017)."""
