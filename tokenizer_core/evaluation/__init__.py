"""Metrics, costs and advice about tokenizers, measured on text that training did not see."""
