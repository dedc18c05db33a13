"""This package runs IBM's Granite Speech CTC models: a Conformer that scores the tokens at each frame."""
