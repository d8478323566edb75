"""The command line and the studio page. They only make scenes and hand them to `pipelines`."""
