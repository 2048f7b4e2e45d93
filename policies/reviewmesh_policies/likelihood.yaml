# score = 1 / (1 + exp(-(intercept + the sum of weight * log(1 + count)))). scripts/fit_likelihood.py fits it.
# No other count that was tried ranks defects better in a repository that it was not fitted on.
likelihood:
  intercept: -4.443
  weights: {added: 0.425}
