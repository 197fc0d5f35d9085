"""The end-to-end systems of the paper's Table 3: UBAR, CRR, Decision Transformer and GPT-Critic.

They share one language model, which `agent` plays. `methods` has what sets them apart.
"""
