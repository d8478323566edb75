"""InteractPlan: from two pictures and a sentence to a scene."""
