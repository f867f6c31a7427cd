"""Mark a corpus's references with a secret key, and check a finding against the key's commitment."""
