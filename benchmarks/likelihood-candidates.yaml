# A policy that also counts what added lines say, so that scripts/fit_likelihood.py can try those features.
likelihood:
  lines:
    control_flow: '\b(?:if|else|elif|for|while|switch|case|match|when|goto|break|continue|return)\b'
    error_handling: '(?i)\b(?:try|catch|except|finally|raise|throw|rescue|err|error|errno|assert\w*|null|nil|none)\b'
    concurrency: '(?i)mutex|(?:\b|_)(?:un)?lock\b|atomic|thread|\basync\b|\bawait\b|\brcu|_rcu|semaphore|\bchan\b|synchronized'
    memory: '(?i)alloc|\bfree\b|_free\b|\bmem(?:cpy|set|move)|\bsizeof\b|\bdelete\b|\bunsafe\b|_u?n?ref\b'
