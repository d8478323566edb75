"""Everything that computes. Nothing here imports Gradio."""
