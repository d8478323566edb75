"""Opens the studio. A Hugging Face Space starts here too."""

from pipelines.machine import keep_to_granted_cores

if __name__ == "__main__":
    keep_to_granted_cores()

    from app.cli import cli

    cli()
