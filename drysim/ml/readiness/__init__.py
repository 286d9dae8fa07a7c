"""Time to ready: the cookie paper's models, plain baselines, and a corrected kinetic prior."""
