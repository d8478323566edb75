"""The browser widgets. Each is a `gr.HTML` subclass whose scripts and styles lie in files beside it."""
