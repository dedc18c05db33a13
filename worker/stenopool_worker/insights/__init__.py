"""This package asks the operator's language model for summaries, chapters, answers and translations."""
