"""Figures about tokenizers, all from text that training did not see."""
