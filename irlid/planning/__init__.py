"""From a reward to the policy of a MaxEnt expert, and back."""
