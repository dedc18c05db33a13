"""This package has the handler of each kind of step that `stenopool.pipeline.step_kinds` lists."""
