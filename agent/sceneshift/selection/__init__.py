"""Which combo to run: the governor knows what fits, the policy knows what is best."""
